import math

import mlflow
import pytest
from mlflow.entities import Metric, Param, RunTag

from clients.refusal import refused

# Name, `val/top 1`, the param `net`, and the tag `lot`. They start in this order.
RUNS = [
    ("a", 0.5, "lstm", "7"),
    ("b", 0.9, "LSTM-big", None),
    ("c", math.nan, "mlp", "it's"),
    ("d", None, None, "7"),
    ("e", 0.9, "mlp", "8"),
    ("f", -math.inf, "a and b", None),
]


@pytest.fixture(scope="module")
def search(server):
    client = mlflow.MlflowClient(server.url)
    experiment = client.create_experiment("searched")
    for second, (name, score, net, lot) in enumerate(RUNS, 1):
        run = client.create_run(experiment, start_time=1000 * second, run_name=name).info.run_id
        client.log_batch(
            run,
            [Metric("val/top 1", score, 1, 0)] if score else [],
            [Param("net", net)] if net else [],
            [RunTag("lot", lot)] if lot else [],
        )
        if name < "c":
            client.set_terminated(run)
    return lambda *arguments, **options: client.search_runs([experiment], *arguments, **options)


def names(runs):
    return "".join(run.info.run_name for run in runs)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("", "fedcba"),
        ("metrics.`val/top 1` > 0.5", "eb"),
        ('metrics."val/top 1" <= 5e-1', "fa"),
        ("metric.`val/top 1` != 0.9", "fa"),
        ("params.net = 'mlp' AND metrics.`val/top 1` >= -1", "e"),
        ("params.net != 'mlp'", "fba"),
        ("params.net = 'a and b'", "f"),
        ("params.net LIKE 'lstm%'", "a"),
        ("params.net ILIKE 'lstm%'", "ba"),
        ("params.net IS NULL", "d"),
        ("tags.lot IS NOT NULL and tags.lot != '7'", "ec"),
        ('tags.lot = "it\'s"', "c"),
        ("tags.mlflow.runName = 'b'", "b"),
        ("attributes.run_name = 'c'", "c"),
        ("attributes.`Run name` = 'c' and Created > 0", "c"),
        ("attributes.status = 'FINISHED'", "ba"),
        ("attributes.start_time >= 2000 and created < 4000", "cb"),
        ("end_time > 0", "ba"),
    ],
)
def test_filters(search, condition, expected):
    assert names(search(condition)) == expected


def test_runs_are_found_by_their_ids(search):
    first, second, *_ = (run.info.run_id for run in search())
    assert names(search(f"attributes.run_id IN ('{first}', '{second}')")) == "fe"
    assert names(search(f"run_id NOT IN ('{first}')")) == "edcba"
    assert names(search(f"run_id = '{second}'")) == "e"


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ([], "fedcba"),
        (["start_time"], "abcdef"),
        (["metrics.`val/top 1` DESC"], "ebafdc"),
        (["metrics.`val/top 1`", "attributes.run_name ASC"], "fabecd"),
        (["attributes.status", "tags.lot DESC"], "abcedf"),
    ],
)
def test_orders_hold_across_pages(search, order, expected):
    pages = [search(order_by=order, max_results=1)]
    while pages[-1].token:
        pages.append(search(order_by=order, max_results=1, page_token=pages[-1].token))
    assert names(search(order_by=order)) == "".join(map(names, pages)) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"filter_string": "params.net = 'a' or params.net = 'b'"},
        {"filter_string": "metrics.loss > 'high'"},
        {"filter_string": "metrics.loss LIKE '1%'"},
        {"filter_string": "params.net LIKE '%\\'"},
        {"filter_string": "params.net = 'open"},
        {"filter_string": "params.net = '\0'"},
        {"filter_string": "colour = 'red'"},
        {"order_by": ["metrics.loss sideways"]},
        {"page_token": "made up"},
    ],
    ids=str,
)
def test_a_malformed_search_is_refused(search, options):
    with refused():
        search(**options)


def test_a_new_run_does_not_shift_the_next_page(tracking, experiment):
    for second, name in enumerate("abcd", 1):
        tracking.create_run(experiment, start_time=1000 * second, run_name=name)
    first = tracking.search_runs([experiment], max_results=2)
    tracking.create_run(experiment, run_name="e")
    assert (names(first), names(tracking.search_runs([experiment], page_token=first.token))) == ("dc", "ba")
