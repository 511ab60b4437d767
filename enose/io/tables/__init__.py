"""From a file to a `Table` of named columns: delimited text, workbooks, JSON and device logs."""
