"""The benchmark of the plant's clients, at its smallest."""

from benchmarks.plant_clients import PlantBenchmark


def test_clients_that_are_stalled_killed_and_reconnected_have_each_result_once(node, recipe_file, tmp_path):
    bench = PlantBenchmark(tmp_path, recipe_file, phase_pieces=30, rate=100, priority=0, idle_clients=False)
    latency, (subscriber, opcua) = bench.with_clients(rounds=1)
    assert latency["pieces"] == subscriber["sent to it"] == opcua["sent to it"] + opcua["fetched by id"] == 120
    assert opcua["sent to it"] >= 60  # those of the stall among them
    for client in subscriber, opcua:
        assert (client["missing"], client["repeated or wrong"], client["in order"]) == (0, 0, True)
