cases:
  - name: a sum
    tool: get-sum
    args: {a: 2, b: 3}
    expect: result contains "is 5"
  - name: a wrong type is an error
    tool: get-sum
    args: {a: one, b: 2}
    fails: true
  - name: a structured result fits its schema
    tool: get-structured-content
    args: {location: Chicago}
    expect: result.humidity > 0
  - name: a task asks a question
    tool: simulate-research-query
    args: {topic: python, ambiguous: true}
    answers: [{interpretation: snake}]
    expect: result contains "snake"
