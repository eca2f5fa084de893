# For `livecube serve --config FILE`. The keys are the names of serve's flags,
# and flags and LIVECUBE_ variables override them. Apart from data and memory,
# these are the defaults.
data: ./data                     # relative to the working folder
listen: 127.0.0.1:7070           # loopback only
zone: UTC                        # of queries, and of cubes that name none
memory: 4GiB                     # the default is half of the machine's
query-timeout: 1m

# Rows move from memory to the sealed layer at whichever limit comes first...
seal-after: 2m
seal-rows: 500000
# ...and from there to Parquet.
compact-after: 15m
compact-rows: 4000000

# The largest upload: as sent, once decompressed, and of a Parquet or Arrow
# file, which is kept on disk while it is read.
max-upload: 512GiB
max-decompressed: 1TiB
max-spool: 32GiB

# What cube files may name as secrets: variables, and folders of files.
secret-env: []
secret-dir: []

log-level: info                  # debug, info, warn or error
log-format: text                 # or json
