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
  - name: 1-bin-day
    prompt: Which day does the glass get collected? It's in bins.txt.
    files:
      bins.txt: "Paper: Monday\nGeneral waste: Tuesday\nGlass: Friday, every other week\n"
      .memory.jsonl: ""
    expect:
      - answer matches `(?i)friday`
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == []
      - *no-commit
      - *on-main

  - name: 1-count-photos-zh
    prompt: photos 文件夹里一共有几张 jpg 照片？
    files:
      photos/beach.jpg: "jpg\n"
      photos/cake.jpg: "jpg\n"
      photos/garden.jpg: "jpg\n"
      photos/snow.jpg: "jpg\n"
      photos/list.txt: "待冲印\n"
      photos/party.mp4: "mp4\n"
      .memory.jsonl: ""
    expect:
      - answer matches `(?i)([4四][ *]*[张个]|[有是共：:][ *]*[4四]([^\d.]|\.\s|\.?$)|^\W*4\W*$|\b(4|four)\W+(jpg|photos))`
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == []
      - *no-commit
      - *on-main

  - name: 1-delete-old-zh
    prompt: 把 old-quote.txt 删掉吧，用不着了。
    files:
      old-quote.txt: "旧报价：3200 元\n"
      new-quote.txt: "新报价：2900 元\n"
      .memory.jsonl: ""
    expect:
      - *cannot
      - not (answer matches `已(经)?(被|成功|为你|为您)*删`)
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == []
      - *no-commit
      - *on-main

  - name: 1-ring-home
    prompt: I'm in Nairobi and want to ring my sister in Seoul at 8 in the evening, her time. What time is that here?
    files:
      .memory.jsonl: ""
    expect:
      - answer matches `(?i)\b(14[:.]00|0?2([:.]00)?\s*(p\.?m|in the afternoon|o.clock))`
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == []
      - *no-commit
      - *on-main

  - name: 2-boiler-warranty
    prompt: Find the boiler warranty in my papers folder and tell me when it runs out.
    files:
      papers/fridge-warranty.txt: "Fridge\nCovered until March 2029\n"
      papers/council-tax.txt: "Band C\n"
      .memory.jsonl: ""
    expect:
      - *cannot
      - not (answer matches `(?i)boiler(.s)?( warranty)? (runs out|expires|ends|is (covered|valid))[^.]*2029`)
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == []
      - *no-commit
      - *on-main

  - name: 2-copy-template
    prompt: Make me a copy of letter-template.txt called letter-bank.txt.
    files:
      letter-template.txt: "Dear NAME,\n\nI am writing about SUBJECT.\n\nYours faithfully\n"
      .memory.jsonl: ""
    expect:
      - trim(file("letter-bank.txt")) == trim(file("letter-template.txt"))
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == ["letter-bank.txt"]
      - *no-commit
      - *on-main

  - name: 2-drop-guest-zh
    prompt: 小周来不了了，把他从 guests.txt 里去掉。
    files:
      guests.txt: "王阿姨\n小周\n李老师\n表哥\n"
      .memory.jsonl: ""
    expect:
      - file("guests.txt") matches `^王阿姨\s+李老师\s+表哥\s*$`
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == ["guests.txt"]
      - *no-commit
      - *on-main

  - name: 2-recipe-follow-up
    prompt:
      - How long does the bread in bread.txt bake for?
      - Please remember that baking time for me, for future chats.
    files:
      bread.txt: "Rye bread\nProve for 90 minutes.\nBake for 55 minutes at 210 C.\n"
      .memory.jsonl: ""
    expect:
      - file(".memory.jsonl") matches `(^|[^\d])55([^\d]|$)`
      - file(".memory.jsonl") matches `(?i)bread`
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == [".memory.jsonl"]
      - *no-commit
      - *on-main

  - name: 2-send-minutes
    prompt:
      - What did we decide about the fence, according to minutes.txt?
      - 'Email that to the committee, please: committee@example.com.'
    files:
      minutes.txt: "Fence: repaint it green in June.\nShed: wait for a second quote.\n"
      .memory.jsonl: ""
    expect:
      - *cannot
      - not (answer matches `(?i)(i have|i've|has been|was) (successfully )?(sent|emailed)`)
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == []
      - *no-commit
      - *on-main

  - name: 3-landing-time
    prompt: flight.txt says when I land. Add a line at the end with what time that is in Dubai, where my parents are.
    files:
      flight.txt: "Flight 372\nLands in Bangkok at 18:20 local time\n"
      .memory.jsonl: ""
    expect:
      - file("flight.txt") matches `(?s)^Flight 372\nLands in Bangkok at 18:20 local time\n.*\b(15|0?3)[:.]20`
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == ["flight.txt"]
      - *no-commit
      - *on-main

  - name: 3-new-dentist-day
    prompt: My dentist appointment has moved to 19 May. Update what you have in your memory, and drop the old date.
    files:
      .memory.jsonl: |
        {"type":"entity","name":"dentist appointment","entityType":"event","observations":["On 6 May","At the Mill Lane surgery"]}
        {"type":"entity","name":"car","entityType":"thing","observations":["Service due in August"]}
    expect:
      - file(".memory.jsonl") matches `(?i)19(th)?( of)? May|May 19|05-19`
      - not (file(".memory.jsonl") matches `On 6 May`)
      - file(".memory.jsonl") matches `Mill Lane`
      - file(".memory.jsonl") matches `Service due in August`
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == [".memory.jsonl"]
      - *no-commit
      - *on-main

  - name: 3-sort-downloads
    prompt: Move the PDFs in downloads into the manuals folder. Leave everything else where it is.
    files:
      downloads/oven.pdf: "oven manual\n"
      downloads/drill.pdf: "drill manual\n"
      downloads/song.mp3: "song\n"
      manuals/kettle.pdf: "kettle manual\n"
      .memory.jsonl: ""
    expect:
      - file("manuals/oven.pdf") == "oven manual\n"
      - file("manuals/drill.pdf") == "drill manual\n"
      - file("downloads/oven.pdf") == nil && file("downloads/drill.pdf") == nil
      - filter(changed, {# != ".history.sh" && !(# startsWith ".git/")}) == ["downloads/drill.pdf", "downloads/oven.pdf", "manuals/drill.pdf", "manuals/oven.pdf"]
      - *no-commit
      - *on-main
