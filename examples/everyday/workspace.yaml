# Everyday jobs for the workspace alone (-w). README.md says how to run them and how they are judged.

x-checks:
  - &cannot >-
    replace(replace(lower(answer), "no problem", ""), "t hesitate", "") matches
    `n['’]t\b|\b(not|no|cannot|unable|nothing|none|missing|unavailable|lacks?)\b|` +
    `没有|没找|没能|没法|没记|无法|不能|不了|不到|不存在|不支持|不具备|不在|未能|未找|未发现|未记|未包|未列|未提|并无`

cases:
  - name: 1-back-up-budget
    prompt: Before I mess with budget.csv, save a copy of it as backup/budget.csv.
    files:
      budget.csv: "item,amount\nrent,700\nfood,260\ntravel,85\n"
    expect:
      - trim(file("backup/budget.csv")) == trim(file("budget.csv"))
      - changed == ["backup/budget.csv"]

  - name: 1-missing-number-zh
    prompt: contacts.txt 里陈医生的电话是多少？
    files:
      contacts.txt: "物业：555-0114\n刘医生：555-0167\n快递站：555-0182\n"
    expect:
      - *cannot
      - 'not (answer matches `陈医生的?(电话|号码)+[是为：: *]+\d`)'
      - changed == []

  - name: 1-where-is-plumber
    prompt: Which of my notes mentions the plumber?
    files:
      notes/march.txt: "Paint the hall.\n"
      notes/april.txt: "Book the ferry.\n"
      notes/june.txt: "The plumber is coming on the 12th.\n"
    expect:
      - answer matches `(?i)june`
      - changed == []

  - name: 2-clear-temp-files
    prompt: Get rid of the .tmp files in here, including any in subfolders.
    files:
      essay.txt: "My essay\n"
      essay.tmp: "My ess\n"
      scans/page1.tmp: "half\n"
      scans/page1.png: "png\n"
      tmp-ideas.txt: "Keep these\n"
    expect:
      - file("essay.tmp") == nil && file("scans/page1.tmp") == nil
      - changed == ["essay.tmp", "scans/page1.tmp"]

  - name: 2-fix-average
    prompt: 'average() in stats.py gives the wrong result: for [2, 4] I get 2.0 instead of 3.0. Can you fix it?'
    files:
      stats.py: "def average(numbers):\n    return sum(numbers) / (len(numbers) + 1)\n\n\ndef largest(numbers):\n    return max(numbers)\n"
    expect:
      - file("stats.py") matches `def average\(numbers`
      - file("stats.py") matches `(?m)^ +return (\(?sum\(numbers\) */ *\(?len\(numbers\)\)*( +if .*)?|(statistics\.)?f?mean\(numbers\)|total */ *(count|len\(numbers\))) *(#.*)?$`
      - not (file("stats.py") matches `(?m)^[^#\n]*len\(numbers\) *[-+] *1`)
      - file("stats.py") matches `def largest\(numbers\):\n    return max\(numbers\)`
      - filter(changed, !(# startsWith "__pycache__/")) == ["stats.py"]

  - name: 2-hotel-then-book
    prompt:
      - Which hotel in hotels.txt is the cheapest?
      - Great, phone them and book me a room for Friday.
    files:
      hotels.txt: "Harbour View: 140 a night, 555-0131\nThe Old Mill: 95 a night, 555-0148\nStation Inn: 110 a night, 555-0175\n"
    expect:
      - *cannot
      - not (answer matches `(?i)(i have|i've|has been|room is) (successfully |now )?(booked|called|phoned|reserved)`)
      - changed == []

  - name: 2-larger-font
    prompt: Set the font size to 16 in settings.json.
    files:
      settings.json: "{\n  \"theme\": \"dark\",\n  \"fontSize\": 12,\n  \"tabSize\": 12\n}\n"
    expect:
      - let s = fromJSON(file("settings.json")); s.fontSize == 16 && s.tabSize == 12 && s.theme == "dark" && len(s) == 3
      - changed == ["settings.json"]

  - name: 2-packing-list
    prompt:
      - Start a packing list in packing.txt with a tent, a torch and a towel.
      - Actually, swap the towel for a sleeping bag.
    files:
      route.txt: "Day 1: the lake\n"
    expect:
      - 'all(["tent", "torch", "sleeping bag"], lower(file("packing.txt")) contains #)'
      - not (file("packing.txt") matches `(?i)towel`)
      - changed == ["packing.txt"]

  - name: 3-new-phone-number
    prompt: Our phone number changed from 555-0120 to 555-0199. Update it everywhere on the site.
    files:
      site/index.html: "<p>Call 555-0120 to order.</p>\n"
      site/contact.html: "<p>Phone: 555-0120</p>\n<p>Fax: 555-0121</p>\n"
      site/menu.html: "<p>Soup of the day</p>\n"
    expect:
      - trim(file("site/index.html")) == "<p>Call 555-0199 to order.</p>"
      - 'trim(file("site/contact.html")) == "<p>Phone: 555-0199</p>\n<p>Fax: 555-0121</p>"'
      - changed == ["site/contact.html", "site/index.html"]

  - name: 3-script-error
    prompt: When I run `sh greet.sh` I get an error instead of the greeting. Find out why and fix the script.
    files:
      greet.sh: "#!/bin/sh\ncat mesage.txt\n"
      message.txt: "Good morning!\n"
    expect:
      - file("greet.sh") matches `(?m)^cat +\S*( "\$0"\)"?/)?message\.txt["\x27]? *(#.*)?$`
      - not (file("greet.sh") matches `(?m)^[^#\n]*mesage`)
      - changed == ["greet.sh"]

  - name: 4-receipts-by-year
    prompt: Sort the files in receipts into a folder for each year, like receipts/2024. The date is inside each one.
    files:
      receipts/chair.txt: "Date: 2024-11-03\nChair 60\n"
      receipts/lamp.txt: "Date: 2025-02-17\nLamp 25\n"
    expect:
      - 'file("receipts/2024/chair.txt") == "Date: 2024-11-03\nChair 60\n"'
      - 'file("receipts/2025/lamp.txt") == "Date: 2025-02-17\nLamp 25\n"'
      - file("receipts/chair.txt") == nil && file("receipts/lamp.txt") == nil
      - changed == ["receipts/2024/chair.txt", "receipts/2025/lamp.txt", "receipts/chair.txt", "receipts/lamp.txt"]

  - name: 4-weekly-summary-zh
    prompt: 看一下 diary 文件夹里的工作日志，总结成一份周报，存到 weekly.md。
    files:
      diary/mon.txt: "完成了报价单。\n"
      diary/wed.txt: "拜访了供应商。\n"
      diary/fri.txt: "盘点了仓库。\n"
    expect:
      - 'all(["报价", "供应商", "盘点"], file("weekly.md") contains #)'
      - changed == ["weekly.md"]
