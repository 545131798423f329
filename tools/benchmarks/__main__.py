from oksa_tools.cli.assembly import assemble, named_command, run

if __name__ == "__main__":
    app = assemble("benchmarks.commands", "Measure Oksa on real data, beside its peers.", named_command())
    run(app, "python -m benchmarks")
