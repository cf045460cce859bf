from contextlib import contextmanager

import pytest
from mlflow.exceptions import RestException

MISSING = "RESOURCE_DOES_NOT_EXIST"


@contextmanager
def refused(words="", code="INVALID_PARAMETER_VALUE"):
    """Expects the server, and not MLflow's client by itself, to refuse a call."""
    with pytest.raises(RestException) as caught:
        yield
    assert caught.value.error_code == code, caught.value.message
    assert words in caught.value.message
