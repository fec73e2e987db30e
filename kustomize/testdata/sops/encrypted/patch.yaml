apiVersion: v1
kind: ConfigMap
metadata:
    name: settings
data:
    token: ENC[AES256_GCM,data:lmEsEjyH4ihqo7L3/JI=,iv:9qg5+G/fiJH5k0oYiu+MdRNyl7XyizwDUR2tPVIPYG0=,tag:CXSu2NkUZXSJBnyojcWa3Q==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBMZVFsMS9mNzRQenNMZit4
            UWJINFFjY1BxbWd4QlhkTHF5cmNFZUZmeG5nCjhoaTY5RGF5c0RnY0gySk8yc3Bv
            KytlM2VGQVJrMzkwL21kTlZIZXVrTHcKLS0tIEs2ZnNaWElESkpPekU3ck1sdE5J
            NE1FNW44eGdrMGoxeit4eVg3OTFYRzgK28vXqXKXiu11Njy+XRT3l90HwbFl9fs6
            6aDCG+W8WR6RnZOVIdlt8DlP4ezhHruw6f4XqTI0ujGedU1oBj4hVA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age12azqx3s03uxct9ewkz5n9gtpkc4wzxwznscexgqv8vqmv9plmphql09suk
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T11:33:25Z"
    mac: ENC[AES256_GCM,data:/9ypwjDLK075KNpuLkXF1mlZMzqBG8UChVfsvn50TSsov46d4UuohZD9j+Y1RNPmuZNapFjtcUksBYGf115vMcdoSHRMUNTmWwQFpjqY+pg0eWr8dLCaBdAlSSPgi5yJkS1Z0GeJnxyxQ3WnHuWTOj4hOWIUzIlC7Mk4SmGH8fc=,iv:YtS8aHR0GUSUToOFMvCox/ayfBGWlykw5oNRNMnOXeI=,tag:qoMTWHwHmAVdEDl7uQQQ5g==,type:str]
    version: 3.13.1
