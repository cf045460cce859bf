vacuum analyze;
-- Otherwise these rows are written out during somebody's turn.
checkpoint;
