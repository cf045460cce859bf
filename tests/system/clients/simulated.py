"""Small simulated data, and the models that Meltwatch trains on it."""

import csv
import subprocess

from support.server import BINARY, environment

SECTION_READINGS = 250
STATISTICS = ["mean", "std", "min", "max", "q1", "q3"]


class Simulated:
    """A wall, a build, and a short build that overheats."""

    def __init__(self, folder):
        self.wall, self.build, self.hot = folder / "wall", folder / "build", folder / "hot"
        for arguments in [
            f"wall {self.wall} --layers 12 --length-mm 16 --sag-rate 0.15",
            f"build {self.build} --parts 2 --size-mm 4 --layers 20 --episode-rate 0.15",
            f"build {self.hot} --parts 1 --size-mm 4 --layers 6 --episode-rate 0.8 --seed 1",
        ]:
            command = [BINARY, "simulate", *arguments.split()]
            subprocess.run(command, env=environment(), capture_output=True, check=True)
        with (self.wall / "labels.csv").open() as table:
            rows = list(csv.DictReader(table))
        self.is_porous = {self.wall / f"frames/Frame_{row['frame']}": row["label"] == "1" for row in rows}

    def import_into(self, server, process="default"):
        """As the datasets `wall` and `build`."""
        labels, parameters = self.wall / "labels.csv", self.build / "parameters.csv"
        server.run("import", "frames", "wall", self.wall / "frames", "--labels", labels, "--process", process)
        options = ["--parameters", parameters, "--section-readings", SECTION_READINGS, "--process", process]
        server.run("import", "emission", "build", self.build, *options)

    def train_on(self, server):
        """Gives the default process both champions."""
        self.import_into(server)
        for arguments in [
            "porosity --dataset wall --set fit.epochs=2 --set split.folds=3",
            "emission --dataset build --set fit.epochs=4 --set hidden_units=8",
        ]:
            server.run("train", *arguments.split(), "--promote", "--force")

    def stream_into(self, server, dataset, **ids):
        """Sends the overheating build live. Its one part is named 1."""
        options = {"dataset": dataset, "parameters": self.hot / "parameters.csv", "until-idle-s": 0.2}
        options |= {"section-readings": SECTION_READINGS, **ids}
        server.output("watch", self.hot, "--simulated", *(f"--{k}={v}" for k, v in options.items()))

    def frames_by_verdict(self, server):
        """Frames that the champion calls good, and frames that it calls bad."""
        form = [("frame", (path.name, path.read_bytes())) for path in self.is_porous]
        verdicts = server.ok("POST", "porosity/batches/multipart", files=form)["verdicts"]
        judged = list(zip(self.is_porous, verdicts, strict=True))
        return {
            label: [path.read_bytes() for path, verdict in judged if verdict["label"] == label]
            for label in ["good", "bad"]
        }


def forecast_request(server, process="default"):
    """Ten sections of the dataset `build`."""
    query = {"process": process, "part": 1, "layer": 5, "limit": 10}
    sections = server.ok("GET", "datasets/build/sections", params=query)["items"]
    return {"sections": sections, "power_w": 120, "speed_mm_s": 600}
