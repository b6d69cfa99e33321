"""Colour the example clip through the Python API: python examples/from_python.py"""

from pathlib import Path

from vidssl.api import Job, Progress, VidsslError, restore

HERE = Path(__file__).parent


class Report(Progress):
    def update(self, stage, done, total):
        if done == total:
            print(f"{stage}: done")

    def placed(self, placements):
        for placement in placements:
            print(f"{placement.file.name} is frame {placement.frame}")


job = Job(
    "colorize",
    HERE / "colorize/input.mp4",
    refs=HERE / "colorize/refs",
    output=HERE / "output/from_python.mp4",
    preset="draft",
)
try:
    result = restore(job, Report())
except VidsslError as error:
    raise SystemExit(error) from None
print(f"Wrote {result.output}. Open {result.review} to judge it.")
