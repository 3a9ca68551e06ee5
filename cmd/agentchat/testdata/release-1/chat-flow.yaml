# Run it with `agentchat flow run FILE` and the servers of the chat.

steps:
  - id: contact
    tool: contact
  - id: find
    tool: find
    needs: [contact]
  - id: note
    tool: note
    args:
      ticket: "${{ steps.find.ticket }}"
  - id: shot
    tool: shot
    needs: [note]
  - id: dump
    tool: dump
    needs: [shot]

outputs:
  result: "${{ steps.dump }}"
