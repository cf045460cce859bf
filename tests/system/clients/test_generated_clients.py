import importlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from clients.simulated import forecast_request
from support.server import SPECS

QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dlog.level=warn"]
TYPESCRIPT = Path(__file__).parent / "typescript"


def call(*command, cwd):
    # The Python generator lies beside this interpreter.
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def save_spec(server, version, folder):
    (folder / "spec.json").write_bytes(server.request("GET", SPECS[version]).content)
    return folder / "spec.json"


@pytest.fixture
def mean(mes):
    """The forecast that each client must get."""
    return mes.ok("POST", "emission/forecasts", json=forecast_request(mes))["mean"]


def test_python_posts_a_frame_and_queries_a_forecast(mes, frames, mean, tmp_path, monkeypatch):
    options = ["--path", save_spec(mes, "3.1", tmp_path), "--meta", "none", "--fail-on-warning"]
    options += ["--config", Path(__file__).parent / "python-client.yaml"]
    call("openapi-python-client", "generate", *options, "--output-path", "generated", cwd=tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    package, models, types, predict, predict_multipart, list_sections, forecast = (
        importlib.import_module(f"generated{module}")
        for module in [
            *["", ".models", ".types"],
            *[".api.porosity.predict", ".api.porosity.predict_multipart"],
            *[".api.emission.list_sections", ".api.emission.forecast"],
        ]
    )

    with package.AuthenticatedClient(mes.url, mes.key) as client:
        raw, field = (types.File(io.BytesIO(frames["bad"][0]), "frame.csv") for _ in range(2))
        verdict = predict.sync(client=client, body=raw, job="python", part="7")
        assert (verdict.label, verdict.job) == (models.Outcome.BAD, "python")
        assert predict_multipart.sync(client=client, body=models.FrameForm(field)).label == verdict.label
        page = list_sections.sync("build", client=client, part="1", layer=5, limit=10)
        sections = [models.RecentSection.from_dict(section.to_dict()) for section in page.items]
        request = models.ForecastRequest(sections, power_w=120, speed_mm_s=600)
        assert forecast.sync(client=client, body=request).mean == pytest.approx(mean)


def test_typescript_posts_a_frame_and_queries_a_forecast(mes, frames, mean, tmp_path):
    if not (TYPESCRIPT / "node_modules").exists():
        call("npm", "ci", cwd=TYPESCRIPT)
    call("npm", "run", "generate", "--", save_spec(mes, "3.1", tmp_path), cwd=TYPESCRIPT)
    call("npm", "run", "build", cwd=TYPESCRIPT)
    (tmp_path / "frame").write_bytes(frames["bad"][0])
    printed = call("node", "build/exchange.js", mes.url, mes.key, tmp_path / "frame", cwd=TYPESCRIPT)
    assert json.loads(printed) == {"label": "bad", "job": "typescript", "mean": pytest.approx(mean)}


@pytest.mark.parametrize(
    ("language", "source", "signatures"),
    [
        (
            "csharp",
            "PorosityApi.cs",
            [
                r"PredictAsync\(\S*FileParameter body",
                r"PredictMultipartAsync\(\S*(FileParameter|Stream) frame",
            ],
        ),
        (
            "java",
            "PorosityApi.java",
            [r"Verdict predict\([^,]*File body", r"Verdict predictMultipart\([^,]*File frame"],
        ),
    ],
    ids=["csharp", "java"],
)
def test_openapi_generator_keeps_the_binary_bodies(server, tmp_path, language, source, signatures):
    assert shutil.which("java"), "openapi-generator needs Java"
    jar = files("openapi_generator_cli") / "openapi-generator.jar"
    options = ["-g", language, "-i", save_spec(server, "3.0", tmp_path), "-o", "generated"]
    options += ["--global-property", "apiDocs=false,apiTests=false,modelDocs=false,modelTests=false"]
    call("java", *QUICK_START, "-jar", jar, "generate", *options, cwd=tmp_path)
    [path] = tmp_path.rglob(source)
    assert [signature for signature in signatures if not re.search(signature, path.read_text())] == []
