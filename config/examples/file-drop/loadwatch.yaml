# Waits for CSV files in the folder `drop`, loads each one and moves it to `archive`.
# It needs the `files` extra. In a copy of this folder:
#
#   loadwatch run SET_UP
#   loadwatch run DELIVER
#   loadwatch run LOAD_SALES
#   loadwatch sessions

repositories:
  local:
    url: sqlite:///journal.db

runner:
  repository: local
  definitions: plans
  connections:
    files: "duckdb:///:memory:"
    dw: sqlite:///dw.db
