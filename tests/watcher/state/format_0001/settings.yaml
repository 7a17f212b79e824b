# The part of the configuration that the states beside this file were written with.
receivers:
  admins: {to: etl@example.com}
rules:
  - {name: flaky, kind: error, match: {name: FLAKY}, after: 2, final: true, notify: admins}
  - {name: failures, kind: error, remind_every: 4h, notify: admins}
  - {name: empty, kind: no_rows, match: {name: EMPTY}, notify: admins}
  - {name: slow, kind: duration, longer_than: 2h, notify: admins}
  - {name: report-ready, kind: deadline, match: {name: REPORT}, by: "0 6 * * *", notify: admins}
  - {name: polling, kind: deadline, match: {name: POLL}, within: 2h, notify: admins}
summary: {at: "0 7 * * *", notify: admins}
