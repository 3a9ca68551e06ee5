inputs:
  who: {type: string}
steps:
  - id: book
    tool: book
  - id: wait
    tool: wait
    needs: [book]
  - id: ship
    tool: ship
    needs: [wait]
    args: {booking: "${{ steps.book.booking }}", who: "${{ inputs.who }}"}
