apiVersion: v1
kind: Secret
metadata:
    name: database
stringData:
    password: ENC[AES256_GCM,data:X1usebEvUFM6PdLe9w==,iv:HP/bMfC7Nk9LliIjtkdTXqVd0LL6O8qESNvdYU/Us+g=,tag:KnlwtNNOwMB7PrsN2Z/gzA==,type:str]
    greeting: ENC[AES256_GCM,data:Z22sF76PjnQkOcSxtQ==,iv:iYUBr/S+AC+Fxm2OvSsDYw6//k8zjylXhjtX/zWyIgg=,tag:dr9EtvLtJv38iEmKIv9mBA==,type:str]
data:
    user: ENC[AES256_GCM,data:X/E9TqSL9Gs=,iv:D4VKFbl0jNPi3zNe2d03HvVHfMXMu4CF1AJnHHg0rjs=,tag:BGOqmrzinKt+Vw7tmijreA==,type:str]
sops:
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T11:33:26Z"
    mac: ENC[AES256_GCM,data:DhFq4TSX3fnASgkZtDYvMjZ9wzg3AqoegNfpR6hvLUp9qa7QYRAiZBQYmhiwSgwjtF4Vaf40RVS63WPDbXuXiv+iNfZKq9FyALQW/0TR3IaN9X9yC2Km5JloPnkpgPkWeXp55fMztmWfb634//+JaFH/RJbv0uR0kQilKRMWs1Q=,iv:PlKgAAWcuQ2VcG6X6eGxDv6qWLggttZeKobFKpKVP2A=,tag:N6Gxnyp7X6srH81rNeGH7w==,type:str]
    pgp:
        - created_at: "2026-12-25T11:33:25Z"
          enc: |-
            -----BEGIN PGP MESSAGE-----

            hQEMA16IuprPPkt1AQf+P3dF3UxRTieUrKyOVkVhICcWgITMauIcdaciRRqnm9hv
            cW0Up7ApEzmADZ0Z1uuFILoVRKZ4zqCeb06iYKeNkDeU7nHViXyRdGYDO8FwrQN2
            3LuUY/G0N1Qe8EpPTtfRS8diZnr91ZLU8Aj1qLcK8PtoLObibUlFuJxRFKX1UAL7
            CRxBpoMBHjDdLGh1fdwbzMVKUb49PEh9jDvBQy4qyIIerundRjDTr41aJD0tkr36
            XyY8VZIHTuJJPK4GiYUNxpuEGwTH8WFjpvGlwhj6734iUpp7o7hYpjp8g/BYJ7KE
            hBPFoNisRNDe47ggy0ZK6+oiQwrRe77CGg49Zw0cTtJcAaUl13uPrltOl1WfWOmE
            FjmCXqPBMH6zE+4ZKK5OQ9/cQvRET1FFKUDqmmYU8Mmud4nyeg88Y1MVRf9C3pAt
            o99qQsZ0LOvXF4eTQhtBgvuL3yEKkHOHWuUJcLs=
            =zJ3l
            -----END PGP MESSAGE-----
          fp: 2AEC4138E270BD79E8E713515E88BA9ACF3E4B75
    version: 3.13.1
