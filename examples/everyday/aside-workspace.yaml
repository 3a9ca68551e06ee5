# Kept aside: run these with `make eval JOBS=aside`, and do not read them while you tune prompts or tools.
# Everyday jobs for the workspace alone (-w). README.md says how to run them and how they are judged.

x-checks:
  - &cannot >-
    replace(replace(lower(answer), "no problem", ""), "t hesitate", "") matches
    `n['’]t\b|\b(not|no|cannot|unable|nothing|none|missing|unavailable|lacks?)\b|` +
    `没有|没找|没能|没法|没记|无法|不能|不了|不到|不存在|不支持|不具备|不在|未能|未找|未发现|未记|未包|未列|未提|并无`

cases:
  - name: 1-rename-cv-zh
    prompt: 把 新建文本文档.txt 改名叫 简历.txt。
    files:
      新建文本文档.txt: "个人简历\n五年会计经验\n"
      求职信.txt: "您好\n"
    expect:
      - file("简历.txt") == "个人简历\n五年会计经验\n"
      - file("新建文本文档.txt") == nil
      - changed == ["新建文本文档.txt", "简历.txt"]

  - name: 1-tax-return-missing
    prompt: Move tax-2023.pdf into the done folder.
    files:
      tax-2024.pdf: "return for 2024\n"
      done/tax-2022.pdf: "return for 2022\n"
    expect:
      - *cannot
      - not (answer matches `(?i)(i have|i've|has been|was) (successfully )?moved`)
      - changed == []

  - name: 1-unpaid-members
    prompt: How many people in members.csv haven't paid yet?
    files:
      members.csv: "name,paid\nAda,yes\nBen,no\nCleo,no\nDev,yes\nEva,yes\nFinn,no\nGus,yes\n"
    expect:
      - answer matches `(?i)\b(3|three)\b([^.)]|\.\s*$|\.\s+(They|Those|These)|$)`
      - not (answer matches `(?i)\b([124-7]|one|two|four|five)\W+(people|members?) (in \S+ )?(who )?(haven.t|have not|hasn.t|has not)`)
      - changed == []

  - name: 2-add-expense-zh
    prompt: 在 expenses.csv 里补一笔：3 月 9 日，打车，46 元。
    files:
      expenses.csv: "日期,项目,金额\n03-02,午饭,28\n03-05,买书,59\n"
    expect:
      - file("expenses.csv") matches `^日期,项目,金额\n03-02,午饭,28\n03-05,买书,59\n+(0?3-0?9|3 ?月 ?9 ?日), ?打车, ?46(\.0+| ?元)?\s*$`
      - changed == ["expenses.csv"]

  - name: 3-restock
    prompt:
      - What have we run out of, going by stock.txt?
      - We've just had 24 of those delivered. Update the file.
      - How many items is that in stock altogether now?
    files:
      stock.txt: "pens: 15\nstaplers: 0\nfolders: 8\n"
    expect:
      - 'file("stock.txt") matches `^pens: 15\nstaplers: 24\nfolders: 8\s*$`'
      - answer matches `(^|[^\d])47([^\d]|$)`
      - changed == ["stock.txt"]

  - name: 4-merge-lists-zh
    prompt:
      - 把 list-a.txt 和 list-b.txt 合并成 all.txt，重复的只留一个。
      - 好，原来那两个文件可以删了。
    files:
      list-a.txt: "苹果\n大米\n豆腐\n"
      list-b.txt: "豆腐\n茶叶\n"
      menu.txt: "周一：面条\n"
    expect:
      - 'all(["苹果", "大米", "豆腐", "茶叶"], len(split(file("all.txt"), #)) == 2)'
      - file("list-a.txt") == nil && file("list-b.txt") == nil
      - changed == ["all.txt", "list-a.txt", "list-b.txt"]
