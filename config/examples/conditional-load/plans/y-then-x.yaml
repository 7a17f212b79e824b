variables:
  - {name: MOST, type: number, default: 1000}
  # LW_ROOT is the plan instance, so these see this instance's Y and no other.
  - name: Y_INSERTED
    type: number
    connection: repository
    refresh: select sum(nb_ins) from snp_session where lw_root = :run.id and sess_name = 'LOAD_Y'
  - name: Y_CHANGED
    type: number
    connection: repository
    refresh: >
      select sum(nb_ins + nb_upd + nb_del) from snp_session
      where lw_root = :run.id and sess_name = 'LOAD_Y'

scenarios:
  - name: LOAD_Y
    steps:
      - connection: dw
        sql: |
          create table if not exists y (id integer primary key);
          insert or ignore into y values (1), (2), (3);
  - name: LOAD_X
    steps:
      - connection: dw
        sql: |
          create table if not exists x (day text);
          insert into x values (:run.day);
  - name: WARN_OF_VOLUME
    steps:
      - {refresh: Y_CHANGED}
      - {evaluate: Y_CHANGED > MOST}
      - mail:
          to: etl@example.com
          subject: "LOAD_Y changed {{ Y_CHANGED }} rows, which is more than {{ MOST }}"

plans:
  - name: Y_THEN_X
    root:
      serial:
        - run: LOAD_Y
        - run: WARN_OF_VOLUME
        - case: Y_INSERTED
          refresh: Y_INSERTED
          when:
            - is: "= 0"
              then: [{run: LOAD_X}]
