# Adds a stock Actual server for one household's bank sync. docs/bank-sync.md says how to use it.
# For another household, repeat the service and the volume under its name.
services:
  bank-smiths:
    image: actualbudget/actual-server:${ACTUAL_WEB_VERSION:-26.9.0}
    restart: unless-stopped
    # It has no published port, so only Syncline reaches it.
    volumes:
      - bank-smiths:/data

volumes:
  bank-smiths:
