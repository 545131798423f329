"""The benchmarks that need the folder of real data and peers. They are not in the wheel; `make bench` runs them."""
