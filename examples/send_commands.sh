#!/bin/sh
# Sends JSON Lines commands for one space with kcat.
#
#     examples/send_commands.sh SPACE < commands.jsonl
#
# The key is the space's name. kcat's partitioner is not Java's, so the commands may land on another
# partition than the space's home, and a worker forwards them. Idempotence keeps their order.
exec kcat -P -b "${ROUGHSTREAM_KAFKA:?}" -t roughstream.commands -X enable.idempotence=true \
    -k "${1:?usage: send_commands.sh SPACE < commands.jsonl}"
