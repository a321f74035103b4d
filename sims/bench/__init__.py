"""The benchmarks of `fleet bench`. A suite is a function that takes a `Harness` and yields `CaseResult`s."""
