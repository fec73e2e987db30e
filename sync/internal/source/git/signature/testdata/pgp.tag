object d3c0c9a5fae85c4ed0cf6a6d272a53a35ca6af7e
type commit
tag v1
tagger Lockstep tests <tests@example.com> 1798211476 +0000

v1
-----BEGIN PGP SIGNATURE-----

iIgEABYIADAWIQR0jt+uCAZwqUPmREtdgXUKvjWJaAUCay6HlBIcdGVzdHNAZXhh
bXBsZS5jb20ACgkQXYF1Cr41iWiNSAEAoRRCPgQP1AGfJvdFLPDrLdJR7jJvt0Ov
bThE/oor/NAA/AmSzHHGOlcVG+dn80vt3Qli1wVMGFMq5Dbj4Fre1rID
=3zjr
-----END PGP SIGNATURE-----
