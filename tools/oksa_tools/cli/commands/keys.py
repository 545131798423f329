from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

import typer

from oksa_daemon.config.loading import load_station
from oksa_daemon.store.keys import INVITATION_SECONDS, Keyring
from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient, certificates, stations
from oksa_tools.remote.grants import describe_keys
from oksa_tools.remote.options import plain, table

app = typer.Typer(name="keys", no_args_is_help=True, help="Pair engineers and programs with stations, and revoke them.")

StationFile = Annotated[Path, typer.Argument(metavar="STATION.toml", help="The station file.")]


@app.command()
def invite(
    file: StationFile,
    name: Annotated[str, typer.Argument(help="The engineer's name, for the history.")],
    read_only: Annotated[bool, typer.Option("--read-only", help="The key may look and pull, but not push.")] = False,
) -> None:
    """On the station: print the one command that pairs an engineer with it."""
    station = load_station(file)
    with stations.as_owner_of(station.state):
        invitation = Keyring(station.state).invite(name, not read_only, station.control.port)
    host = station.control.host
    print(f"Give this command to {name} alone. It works once, within {INVITATION_SECONDS // 3600} hours:\n")
    print(f"  oksa keys pair {stations.public_host(host)} {invitation.code}")
    if ip_address(host).is_loopback:
        print(f"\nThe station listens on this machine only. For others, set control.host in {file} and restart it.")


@app.command()
def pair(
    host: Annotated[str, typer.Argument(help="The station's name or address; HOST:PORT through a tunnel.")],
    code: Annotated[str, typer.Argument(help="From `oksa keys invite`.")],
) -> None:
    """On the engineer's machine: trade a pairing code for a key."""
    address, answer = StationClient.pair(host, code)
    print(plain(f"Paired with {address} as {answer.name}, {'who may push' if answer.may_push else 'read-only'}."))


@app.command()
def subscriber(
    file: StationFile,
    name: Annotated[str, typer.Argument(help="The program's name, by which it can be revoked.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The new file for its address and keys.")],
) -> None:
    """On the station: make a key that may read the result stream, and nothing else."""
    from oksa_tools.remote.subscriber import issue_key

    issue_key(load_station(file), name, output)
    print(f"Wrote {output}. Move it to {name} alone: whoever has it can read the results.")


@app.command()
def trust(
    file: StationFile,
    name: Annotated[str, typer.Argument(help="The client's name, for the history and for revoking it.")],
    certificate: Annotated[str, typer.Argument(help="Its .der or .pem file, or a thumbprint from `oksa keys list`.")],
    read_only: Annotated[bool, typer.Option("--read-only", help="It may read and subscribe, but not write.")] = False,
) -> None:
    """On the station: let an OPC UA client in, by its certificate."""
    subject = certificates.trust(load_station(file).state, name, certificate, may_write=not read_only)
    print(plain(f"Trusted {subject} as {name}, {'read-only' if read_only else 'who may set orders and products'}."))


@app.command("list")
def list_keys(file: Annotated[Path | None, typer.Argument(metavar="[STATION.toml]")] = None) -> None:
    """List a station's keys or, without a station file, the stations that you have paired with."""
    if file is None:
        rows: list[list[object]] = [[address.name, address.place] for address in stations.paired()]
        print(table([["Station", "Address"], *rows]))
    else:
        state = load_station(file).state
        print(describe_keys(state) + certificates.describe_certificates(state))


@app.command()
def revoke(file: StationFile, name: Annotated[str, typer.Argument(help="A name, or one key's fingerprint.")]) -> None:
    """On the station: withdraw keys. It takes effect with their next request."""
    state = load_station(file).state
    with stations.as_owner_of(state):
        count = Keyring(state).revoke(name)
    print(f"Revoked {count} {'keys' if count > 1 else 'key'} of {name}.")


@app.command()
def forget(station: Annotated[str, typer.Argument(help="A paired station's name or host.")]) -> None:
    """On the engineer's machine: delete the key for a station."""
    if stations.is_station_file(station):
        raise OksaError("a station file needs no key; `oksa keys list` shows the paired stations")
    stations.forget(address := stations.find(station))
    print(plain(f"Forgot {address}."))
