"""A shop's chat, served by any number of workers that share one SQLite file.

    pip install aiohttp fastapi uvicorn
    uvicorn examples.chat_service.app:app --workers 2  # offline, with no key

Set CHAT_MODEL=anthropic:claude-opus-5 for a real model, CHAT_PROMPT_TOKENS if it takes
fewer than 100,000 tokens, and CHAT_DATABASE to keep the chats elsewhere than in chats.db.
Whoever knows a chat's id can use it.

    chat=localhost:8000/chats/$(curl -sX POST localhost:8000/chats)
    curl $chat --json '{"text": "Please refund order CN123456789."}'
    curl $chat --json '{"approve": ["KEY"]}'  # the key in the approval_needed event
    curl $chat --json '{"invoice": "BASE64"}' # a PDF, with a text or without
    curl $chat --json '{}'                    # go on after a lost connection
    curl $chat                                # the saved transcript
    curl -X POST $chat/ticket                 # a summary that fits specs/ticket.yaml
"""
