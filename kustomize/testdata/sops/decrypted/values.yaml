# The database.
database:
    user: shop
    # Rotated monthly.
    password: 'p@ss: wörd <&>'
    port: 5432
    ratio: 0.5
    tls: true
    code: "007"
    answer: "yes"
    empty: ""
    nothing: null
    since: 2024-05-01T10:00:00Z
    hosts:
        - a
        - b
    pools:
        - name: first
          size: 1
    none: {}
    certificate: |
        line one
        line two
note_unencrypted: in the clear
---
second: document
