cases:
  - name: ctx.elicit gets its answer
    tool: greet
    answers: [{value: heron}]
    expect: string(result) contains "Hello, heron"
