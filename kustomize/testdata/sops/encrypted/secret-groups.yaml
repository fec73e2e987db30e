apiVersion: v1
kind: Secret
metadata:
    name: database
stringData:
    password: ENC[AES256_GCM,data:ji4AR4gsmZH7ffGdzQ==,iv:D3ueO4nI6cb4tcso6MyYTijtLCoOSk+qIKTKBwO5zsk=,tag:wkHhlSM9m3LfT/peMkDRlA==,type:str]
    greeting: ENC[AES256_GCM,data:zH/nEFURxytqmU2d+A==,iv:qSfH3wbxtgR4Arq38KIr0Fz0AVYcyOOyuTrQUmftQd0=,tag:22RijfsWKI1sDxRsJ98SpA==,type:str]
data:
    user: ENC[AES256_GCM,data:DYj5KnLHZRE=,iv:ceoioecGRalUQM0JpLWyVw9b7wuS0+O9ahj1Gh9C88k=,tag:6jcfLJ3W4eWeaXT5xPWFww==,type:str]
sops:
    encrypted_regex: ^(data|stringData)$
    key_groups:
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA4RXFmTU9yOXRvbTd3K255
                dG16dDFlL2RvSkhlV1RTOGZxcXlKYStObjB3CkVJVjZkMmdkcTBtbmJNZG1RVlJM
                dWI4MXNHTXU5MDRMVTFLRnR0RGwxS2sKLS0tIHhFUU8xY24wNFVPSTB6LzFxdWZm
                U0p4U2xnMGRzZms0b1ZDSUExL25nRUUKK5nSIs9Q412w8bMRDzNOrsF8FtE6MyCK
                IivvA/pq2+8qhbPigSFOSNqATOCJie72ojhvZxhnEpGKium6IHpSQF8=
                -----END AGE ENCRYPTED FILE-----
              recipient: age12azqx3s03uxct9ewkz5n9gtpkc4wzxwznscexgqv8vqmv9plmphql09suk
          hc_vault: []
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBrNG1iZy9VWU1VVHBNN0U0
                VnpuN2dwWXZuaGk5TWwwZ2lTMVhzejBPRW53CjZHZmxTTlJ5SmIwT2NpclFubGhn
                VUhzUDNMbVVrNkZJd01odG80Sjl4QncKLS0tIDNaNUtFUHphd3VoSGExSE9RRkpn
                QTlWWW5LVVZlYjVRMU5KMmpUMVNrTVkKCszFjA3eCQvXgxZLGMsxmiiOPCc9aL1t
                RGdnX5pWGyfHKZnfWzy+F7hmmeymynXsTq/NY/q/+TY3y1bjDJSAcQI=
                -----END AGE ENCRYPTED FILE-----
              recipient: age1gnes4t2jks77ks04txd5ya2n76905258kjxleftc3guslr9rug5s4fjl0m
          hc_vault: []
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBVWFp1NFFUTG14bXBLT3Yr
                dmxMeVBMZXRDMU5QdythVXA1dE1KeDdHeXlRCk5qYjFScW9wZk1mODFQSStOa2dq
                MXB1SVhuYlZwck5MbmVjWmRMZ0hwbnMKLS0tIFJtUUlZVCtBSk5NUFlSTXd2dHBo
                U0p5WEo1blIrMzQ2V05jczEvVUtqZ3MKifEeJlqJh04/gSFf0cmCat51VFs3xMqY
                dE1w8Dr8/98XKVBYEveAgcxBgsC1Nen3h7deB4mGk4/5Na6LVIu9cgE=
                -----END AGE ENCRYPTED FILE-----
              recipient: age16j0nrf5hh6ezguctmkn5t7ldx8y9vxc5xqx0yvqcpl9pk5v8egwsl9raj4
          hc_vault: []
    lastmodified: "2026-12-31T23:31:58Z"
    mac: ENC[AES256_GCM,data:uY/CFIt00hwiehINZxKSZuU8ROt1gOP/xeLZpYomUQZoCzdtw9FnezPVdhuXh3/yqhWNb65zvmbZesYNsXOEuhoUF+/IXzAspR+lQF0fUfwmM12fNrQTVX40BrWijbEfyFd+WA4sw0s7+BJV7b3jH9n9E9+q69edodCy+uFEdhM=,iv:ekFqJn1z5mTlfjHT0sHTOLxIPpBe6N3eJQlBUavaEWY=,tag:aHfZhxcN4HwytZJ+qs5Wdg==,type:str]
    shamir_threshold: 2
    version: 3.13.1
