variables:
  # The sender should write under another name and rename, so that a .csv file is always whole.
  - {name: FILE, connection: files, refresh: "select file from glob('drop/*.csv') order by file"}
  - {name: LEFT, type: number, connection: files, refresh: "select count(*) from glob('drop/*.csv')"}

scenarios:
  - name: LOAD_SALES
    description: Waits up to an hour for a file, and then loads all that are there, one at a time.
    concurrency: {limit: 1}
    steps:
      - {name: Wait, refresh: FILE, retries: 120, retry_delay: 30s, ko: Give up}
      - name: Load
        copy:
          connection: files
          query: |
            select receipt, store, day, product, amount
            from read_csv(:FILE, decimal_separator=',', thousands='.', dateformat='%d/%m/%Y')
        into: {connection: dw, table: sale}
      # Only the file that was loaded is moved, so one that has arrived since is not lost.
      - {name: Archive, python: "moving:archive", with: {file: FILE, session: session.no}}
      - {name: Count, refresh: LEFT}
      - {name: More, evaluate: LEFT > 0, if_true: Wait, if_false: end}
      - {name: Give up, raise: No sales file has arrived}

  - name: SET_UP
    description: Creates the table. Its key refuses a file that is delivered twice.
    steps:
      - connection: dw
        sql: |
          create table sale (
            receipt integer primary key, store text, day date, product text, amount numeric
          )

  - name: DELIVER
    description: Plays the sender, and puts the sample file into `drop`.
    steps:
      - python: "moving:deliver"
