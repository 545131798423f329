"""Short runs of the fault campaign and the soak."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

OFFSET = ["rows-offset", "gate-offset", "arrival-offset"]


def tables(output):
    rows = [json.loads(line) for line in output.splitlines()]
    return {name: [row for row in rows if row["table"] == name] for name in {row["table"] for row in rows}}


def test_every_kind_of_fault_once(recipe_file, tmp_path, program, missing):
    (disk := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=64m none "$0" && exec "$@"'
    with_small_disk = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, disk]
    if subprocess.run([*with_small_disk, "true"]).returncode:
        missing("user namespaces, to mount a small disk")
    options = (
        "--mode",
        "replay",
        "--count",
        "18",
        "--pieces",
        "500",
        "--recipe",
        recipe_file,
        "--small-disk",
        disk,
        "--json",
    )
    command = [*with_small_disk, sys.executable, "-m", "oksa_tools", "bench", "faults", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    report = tables(done.stdout)
    assert len(report["Faults"]) == 18
    assert {"graded", "missed_trigger", "ring_full"} <= {row["reason"] for row in report["Results"]}
    assert report["Checked"][0]["pushes"] and report["Checked"][0]["feedback"]


def test_stalls_outages_and_plc_restarts_in_every_mode(recipe_file, oksa):
    def run(modes):
        options = [*(f"--mode={mode}" for mode in modes), "--conveyor-count=5"]
        return tables(oksa("bench", "faults", *options, "--recipe", recipe_file, "--json").stdout)

    with ThreadPoolExecutor() as pool:  # the belts mostly wait for the clock
        reports = list(pool.map(run, [["trigger", "arrival", "rows"], ["gate", "image", "length"], OFFSET]))
    for report in reports:
        assert [row["times"] for row in report["Faults"]] == [3] * 5
        assert all(row["graded"] > 10 and not row["violations"] for row in report["Checked"])


def test_ids_wrap_and_descriptors_stay_flat(recipe_file, oksa):
    samples = tables(oksa("bench", "soak", "--pieces", 1100, "--recipe", recipe_file, "--json").stdout)["Soak"]
    assert samples[-1]["pieces"] == 1100
    assert samples[-1]["descriptors"] < samples[0]["descriptors"] + 30  # connections and files open at first use
