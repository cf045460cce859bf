import fc from "fast-check";

// A property that fails must fail on every machine.
fc.configureGlobal({ seed: 1636, numRuns: 200 });
