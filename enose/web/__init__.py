"""One front end in the browser, for `enose studio`, `enose watch --web` and `enose run --web`."""
