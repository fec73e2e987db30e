#ENC[AES256_GCM,data:u/nM/xGct0ZPuDfSw4s=,iv:+Ad104YWTf450lKhfqTY2/7yeqZAPz9RemLH6JoY7aU=,tag:QxfV9YRMsx/tMtpK7DOeMg==,type:comment]
database:
    user: ENC[AES256_GCM,data:+0tZHg==,iv:Eimvjx9ayMxKtG5FEKtz0qxTSLLYCtjxhS6bj06RtLw=,tag:xrX9AB5f/wbR48qpWRrD0Q==,type:str]
    #ENC[AES256_GCM,data:sKFz8lCRDn6GmEYj8pM4B3s=,iv:VHmSlv8oNF8HM89Aq/z6bSxi16taXGIvGwB8+hyNtyo=,tag:a8c6HSYD6qs5mntmb9Jyaw==,type:comment]
    password: ENC[AES256_GCM,data:GsAbpTspD6ZE16OgGHD7,iv:JYnL5w7mhgxM64L/6AQnnUnXP5044qPAa91bj/RmISM=,tag:onIzR4BNM9Ukk72uh3C1bg==,type:str]
    port: ENC[AES256_GCM,data:2w9VcQ==,iv:hXJwwvnWmNDMuy8k2m2RktXw1M/kyd/ykfv4VEbixHk=,tag:BH0V1f0B6LtQe++VFdL09w==,type:int]
    ratio: ENC[AES256_GCM,data:sEjd,iv:OrMLRx/B4Iw37H/kJZZ8i6C9jZ3v1xAJ1DYWAvgyyYc=,tag:R4c/U48drKLPK5RwR4QL8Q==,type:float]
    tls: ENC[AES256_GCM,data:2LEzmw==,iv:FIR8UJVHRR3jAJwlGN0GsqKz38vrf/RTx2+jEJg0KCA=,tag:ssdubw3xJ18s53WUZ9tsYw==,type:bool]
    code: ENC[AES256_GCM,data:bP+x,iv:63WbGY3PZM8F4HvL3gZFYOMec9fA/roHUa/1fG8yA+4=,tag:gHsOMx/nOdoFjGt7LxTcrQ==,type:str]
    answer: ENC[AES256_GCM,data:tSrO,iv:aYWTpAj5WSr1UuNAPtgopk2v4FIItxkAQKaRwmbsIgs=,tag:HIaIk4cDSw2xXP7vUzKmyw==,type:str]
    empty: ""
    nothing: null
    since: ENC[AES256_GCM,data:EpNFEA4gUwnQXGETSeC/dQT+N+Q=,iv:zJATdd093aF8VvQBXfHGCH4QnykYUsLnXx0NqFv1GbU=,tag:XAbId0ayC+jR7Z4CPEFfKg==,type:time]
    hosts:
        - ENC[AES256_GCM,data:hA==,iv:y3TsDXfj38qj9IgVhZvSoiyK7NACaTsj7EQAIQ3KhKs=,tag:syDrAAlSD+dKDeH5W5N2TQ==,type:str]
        - ENC[AES256_GCM,data:Dg==,iv:5hUps7KKJqTRrnCmnakaWXMw8yhnH0vy7qBTr3uOiQU=,tag:yuFIxbrDOT1sLHKc+fKMlQ==,type:str]
    pools:
        - name: ENC[AES256_GCM,data:K3akTLI=,iv:Zs7obTXqy9tzCq/iwY5j8JvL8PaJ36+4BBgzqDJ6JJA=,tag:TOgt6CZCOTNPiKwruUlcfQ==,type:str]
          size: ENC[AES256_GCM,data:kA==,iv:Yfa4CZi4ed84v50nJjIFpkZi2wYHtz3QtFNgDBaPv6c=,tag:i42GAEIvjPHJ9Ajpnf4QEw==,type:int]
    none: {}
    certificate: ENC[AES256_GCM,data:H/TpmaMwJPG4NWEkcBqvN9Gp,iv:Oue+9LSk+3LcKdOLYWUj/rjLiNejYDk0tAsm/hVjpqg=,tag:dxObEYn0UYgFJXrKT32RxQ==,type:str]
note_unencrypted: in the clear
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBEN0wzRmQ4M21ucXV3RFg4
            am9LTXRuNDhBYjdiNURBd3pXZE5tT0F5SWtRCncvL1RReWV4M201VDIyZ2Fldm0y
            VW81cGRRMEVPNlJzdFRRd0loMzJnSmMKLS0tIFZTcHBHaUh4WG9EYk1oYU9Qdzdq
            UWZ6T1BqSjRiRHFZWTNvRkdCSElBdWcKbUkaNh27ByUIsa1Sl8O27sq6uioQcFmM
            lgf12mU8VT/qP4ozEiaW0adKyHvw//CmPASD2VCobFoxTIZAU6u3GA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age12azqx3s03uxct9ewkz5n9gtpkc4wzxwznscexgqv8vqmv9plmphql09suk
    lastmodified: "2026-12-25T11:33:23Z"
    mac: ENC[AES256_GCM,data:CHV/rYytUMbijYFdcPkUjRMDsokYyDyAZklv3TjT6zeMkgxmqivxwCYR9uFSGURQBGLz1AJauDcYNao4+hKvZdy3SuvQxHGMEMOXXYkSovSHgo8/MMAV7/47UqP6Ik/BOIORUHbIYp6xDOEbQoBlg1/BGgOIaO5kqHi0AUMrFxg=,iv:2xbrbQfuXSaxyNp+pYuW51P8r3NIfjdHMiXnI3BI2Ro=,tag:3TBrTGy0D9/BYEkpo04t2g==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
---
second: ENC[AES256_GCM,data:a5jE97Bmrfw=,iv:IKcNODKCqr4Eah7CmtxYK9V5glEul9JFqsoQEB+EgKQ=,tag:8kFqs6/eLFCUTqNiceSg7g==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBEN0wzRmQ4M21ucXV3RFg4
            am9LTXRuNDhBYjdiNURBd3pXZE5tT0F5SWtRCncvL1RReWV4M201VDIyZ2Fldm0y
            VW81cGRRMEVPNlJzdFRRd0loMzJnSmMKLS0tIFZTcHBHaUh4WG9EYk1oYU9Qdzdq
            UWZ6T1BqSjRiRHFZWTNvRkdCSElBdWcKbUkaNh27ByUIsa1Sl8O27sq6uioQcFmM
            lgf12mU8VT/qP4ozEiaW0adKyHvw//CmPASD2VCobFoxTIZAU6u3GA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age12azqx3s03uxct9ewkz5n9gtpkc4wzxwznscexgqv8vqmv9plmphql09suk
    lastmodified: "2026-12-25T11:33:23Z"
    mac: ENC[AES256_GCM,data:CHV/rYytUMbijYFdcPkUjRMDsokYyDyAZklv3TjT6zeMkgxmqivxwCYR9uFSGURQBGLz1AJauDcYNao4+hKvZdy3SuvQxHGMEMOXXYkSovSHgo8/MMAV7/47UqP6Ik/BOIORUHbIYp6xDOEbQoBlg1/BGgOIaO5kqHi0AUMrFxg=,iv:2xbrbQfuXSaxyNp+pYuW51P8r3NIfjdHMiXnI3BI2Ro=,tag:3TBrTGy0D9/BYEkpo04t2g==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
