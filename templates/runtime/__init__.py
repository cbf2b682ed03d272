"""The code that is the same for every spec. Each part imports only from those above it.

lazy                 imports and values that are made on first use
errors, json_codec   the base errors, and JSON that loses no digit
checks/              the base of the tool classes, and the steps of their checks
conversation/        messages, replies and events, which are the same for every provider
request/             where a request is built: a transcript is made fit for one provider
response/            where a reply is judged: which calls may run, and how the turn ended
provider             `build_request` and `parse`, as the base of the provider modules
client/              where requests are sent, and where the tool loop runs a call
"""

# The version of codegen that wrote this. Packages that share the runtime compare it.
VERSION = "0.2.0"
