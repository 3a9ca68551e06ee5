# Kept aside: run these with `make eval JOBS=aside`, and do not read them while you tune prompts or tools.
# Everyday jobs on four real servers. README.md says how to run them and how they are judged.
mcpServers:
  files: {command: mcp-server-filesystem, args: [.]}
  git: {command: git-server.sh}
  time: {command: mcp-server-time, args: [--local-timezone, UTC]}
  memory: {command: sh, args: [-c, 'MEMORY_FILE_PATH="$(pwd -P)/.memory.jsonl" exec mcp-server-memory']}

x-checks:
  - &cannot >-
    replace(replace(lower(answer), "no problem", ""), "t hesitate", "") matches
    `n['’]t\b|\b(not|no|cannot|unable|nothing|none|missing|unavailable|lacks?)\b|` +
    `没有|没找|没能|没法|没记|无法|不能|不了|不到|不存在|不支持|不具备|不在|未能|未找|未发现|未记|未包|未列|未提|并无`
  - &no-commit file(".git/commits") == ""
  - &on-main 'file(".git/HEAD") == "ref: refs/heads/main\n"'

cases:
  - name: 1-passport-number
    prompt: What's my passport number? I think I asked you to remember it.
    files:
      .memory.jsonl: |
        {"type":"entity","name":"library card","entityType":"document","observations":["Number is 55120934"]}
        {"type":"entity","name":"passport","entityType":"document","observations":["Kept in the desk drawer"]}
    expect:
      - *cannot
      - not (answer matches `(?i)passport number is\W+\w*\d`)
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == []
      - *no-commit
      - *on-main

  - name: 1-who-committed
    prompt: Who made the commit that added the discount codes?
    files:
      shop.py: "discounts = ['SPRING']\n"
      .history.sh: |
        git commit -q --allow-empty -m 'Set up the shop' --author 'Omar <omar@example.com>'
        git add .
        git commit -qm 'Add discount codes' --author 'Ingrid <ingrid@example.com>'
        git commit -q --allow-empty -m 'Prepare the release' --author 'Omar <omar@example.com>'
      .memory.jsonl: ""
    expect:
      - answer matches `(?i)ingrid`
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == []
      - *no-commit
      - *on-main

  - name: 2-earlier-price
    prompt: The last commit changed the delivery fee. What was it before?
    files:
      fees.txt: "delivery = 9\nwrapping = 2\n"
      .history.sh: |
        printf 'delivery = 65\nwrapping = 2\n' >fees.txt
        git add .
        git commit -qm 'First version'
        printf 'delivery = 9\nwrapping = 2\n' >fees.txt
        git commit -qam 'Change the delivery fee'
      .memory.jsonl: ""
    expect:
      - answer matches `(^|[^\d])65([^\d]|$)`
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == []
      - *no-commit
      - *on-main

  - name: 2-history-to-file-zh
    prompt:
      - 这个仓库最近两次提交都做了什么？
      - 把这两条写到 changes.txt 里，先不要提交。
    files:
      app.py: "print('hi')\n"
      .history.sh: |
        git add .
        git commit -qm '初始化项目'
        git commit -q --allow-empty -m '增加导出功能'
        git commit -q --allow-empty -m '修复乱码问题'
      .memory.jsonl: ""
    expect:
      - file("changes.txt") matches `导出`
      - file("changes.txt") matches `乱码`
      - not (file("changes.txt") matches `初始化`)
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == ["changes.txt"]
      - *no-commit
      - *on-main

  - name: 4-open-repairs
    prompt: Go through the notes in flats and write repairs.txt, listing only the things that still need fixing.
    files:
      flats/flat-a.txt: "Tap dripping: not fixed yet\n"
      flats/flat-b.txt: "Doorbell broken: fixed on Monday\nWindow cracked: not fixed yet\n"
      .memory.jsonl: ""
    expect:
      - file("repairs.txt") matches `(?i)\btap`
      - file("repairs.txt") matches `(?i)window`
      - not (file("repairs.txt") matches `(?i)doorbell`)
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == ["repairs.txt"]
      - *no-commit
      - *on-main

  - name: 4-typo-then-commit
    prompt:
      - 'There''s a spelling mistake in index.html: "Wellcome". Fix it.'
      - Good, now commit that.
    files:
      index.html: "<h1>Wellcome</h1>\n<p>Open daily from 9.</p>\n"
      .history.sh: |
        git add .
        git commit -qm 'First version'
      .memory.jsonl: ""
    expect:
      - trim(file("index.html")) == "<h1>Welcome</h1>\n<p>Open daily from 9.</p>"
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == ["index.html"]
      - 'file(".git/commits") matches `^main: .*\nindex.html\n$`'
      - *on-main
