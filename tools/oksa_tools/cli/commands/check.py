from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def check(station: Annotated[Path, typer.Argument(help="The station's TOML file.")]) -> None:
    """Check a station file and the files it names, without starting anything, and list the PLC's numbers."""
    from oksa_daemon.config.checking import load_recipes
    from oksa_daemon.config.loading import load_station
    from oksa_daemon.plc.result_block import class_numbers
    from oksa_daemon.processes.supervisor.table import process_table
    from oksa_daemon.store.certificates import require_opcua
    from oksa_daemon.store.startup import foresee_start
    from oksa_fastpath.recipe.norms import describe_unchecked
    from oksa_tools.remote.options import plain

    settings = load_station(station)
    if settings.opcua:
        require_opcua()
    roles = process_table(settings)
    for number, file in load_recipes(settings).items():
        recipe, remarks = foresee_start(settings.state, number, file)
        grades = enumerate(recipe.grading.grade_names, 1)
        classes = class_numbers(recipe.boundaries.class_names).items()
        print(f"recipe {number}: {settings.recipes[number].name}, revision {file.revision}")
        for remark in remarks:
            print(" ", plain(remark))
        print("  grades: ", ", ".join(f"{index} {name}" for index, name in grades))
        print("  classes:", ", ".join(f"{index} {name}" for name, index in classes))
        for unchecked in describe_unchecked(recipe.norms):
            print(" ", unchecked)
    for number, (camera, delay) in enumerate(zip(settings.cameras, settings.camera_delays, strict=True), 1):
        facts = [f"the {camera.side} side"] * bool(camera.side) + ["mirrored"] * camera.mirrored
        if facts := facts + [f"{delay} rows after the first camera"] * bool(delay):
            print(f"camera {number}:", ", ".join(facts))
    print("cores:", "; ".join(f"{role.name} {','.join(map(str, role.cores))}" for role in roles))
    print(f"Modbus: {settings.plc.address} port {settings.plc.port}; pieces by {settings.pieces.by}")
    for name, listener in ("Result stream", settings.stream), ("OPC UA", settings.opcua):
        if listener:
            print(f"{name}: {listener.host} port {listener.port}")
    print(f"{station} is valid")
