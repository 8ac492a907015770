"""One folder for each language. An adapter reports facts; `measure/suite` gives them a meaning."""
