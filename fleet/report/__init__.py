"""Reports on stored runs, sweeps and lessons: offline HTML pages, and the text of `fleet explain`."""
