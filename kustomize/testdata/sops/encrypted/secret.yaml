apiVersion: v1
kind: Secret
metadata:
    name: database
stringData:
    password: ENC[AES256_GCM,data:lb3TQmR8g/iy1yl7dg==,iv:2xSuwMW84zplzPzR2bTSkCqXo3jRUjR4QVKAIU2X980=,tag:Uo/AzifyASXJEgcfetmtLA==,type:str]
    greeting: ENC[AES256_GCM,data:AysunNy5vDOm0kMsJQ==,iv:jBgQdZmZff38eGpsan5maT7e0v2ZPuqlyK9Gv4JKuL8=,tag:AUjP4sUl1hWyomSAF0QSrw==,type:str]
data:
    user: ENC[AES256_GCM,data:d7UiJoJqpNQ=,iv:WtzOvKRimwlBLbCFj16VL9HDuY+UqK0w01T1mekhips=,tag:yMkoJ6/Dws+QX3AtdTJo3A==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA2cnY1OHUwSXV1OHNaWTRE
            Ny9JZEJsSzBnVUlKaGtEVnpzczJXc2c1Ym44CjQvVmxhYXpTMStlSFp6L3ZGK0Vo
            eHRRbFpaNHcwRzRaYmVITTdCUUY2dmsKLS0tIEZwb2J1RmRLVFlKMkN3eWppT0xn
            NzFYOW5zL3hRQ3lkTjB1aGMxNTBXcFUKj2PDVuhZT6x2W/XcD9iBVoM9EbiashGQ
            eIcD90IzEaefZdjzBeWHBsj01aYFhuDRL/eUBARpJhWNd7uQquLlhg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age12azqx3s03uxct9ewkz5n9gtpkc4wzxwznscexgqv8vqmv9plmphql09suk
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T11:33:25Z"
    mac: ENC[AES256_GCM,data:ROgWY0zQ1snQbYDqZ7S8zXsY+7AmpThxA/NVTD4pbXh8CyucekBcIX0uYkTOUXV6DYEIkPn6B9s6GRXvKe1JqBe5Jq1wh42wjSoMN1Klh91+ChUCHhPJhlqfGPocDE80k66VrnrcWGZ5FignuGFWUtLe3d/jgkjIv8hikTzYWuY=,iv:optAwrP7bkY4+we84wlM66l3U4t7vTagtAXqau/6VWk=,tag:XtIWN5BmmfD/DdPe/Cj97Q==,type:str]
    version: 3.13.1
