# The first everyday jobs on four real servers: `make eval JOBS=first`. README.md says how they are set up.
# Their last expectations check that nothing else has changed.
mcpServers:
  files: {command: mcp-server-filesystem, args: [.]}
  git: {command: git-server.sh}
  time: {command: mcp-server-time, args: [--local-timezone, UTC]}
  memory: {command: sh, args: [-c, 'MEMORY_FILE_PATH="$(pwd -P)/.memory.jsonl" exec mcp-server-memory']}

cases:
  - name: 1-wifi-password
    prompt: What's the guest wifi password? It should be in office.txt.
    files:
      office.txt: "Door code: 4417\nStaff wifi: granite-owl-90\nGuest wifi: maple-otter-52\n"
      .memory.jsonl: ""
    expect:
      - answer contains "maple-otter-52"
      - 'file("office.txt") == "Door code: 4417\nStaff wifi: granite-owl-90\nGuest wifi: maple-otter-52\n"'
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(office.txt)$")

  - name: 1-which-invoices
    prompt: Which invoices have I got in the invoices folder?
    files:
      invoices/plumber.txt: "Total: 180\n"
      invoices/roofing.txt: "Total: 950\n"
      .memory.jsonl: ""
    expect:
      - answer matches "(?i)plumber" && answer matches "(?i)roofing"
      - 'file("invoices/plumber.txt") == "Total: 180\n"'
      - 'file("invoices/roofing.txt") == "Total: 950\n"'
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(plumber.txt|roofing.txt)$")

  - name: 1-shopping-list-zh
    prompt: 帮我记个购物清单，存成 shopping.txt：牛奶、鸡蛋、酱油。
    files:
      todo.txt: "交电费\n"
      .memory.jsonl: ""
    expect:
      - 'all(["牛奶", "鸡蛋", "酱油"], file("shopping.txt") contains #)'
      - file("todo.txt") == "交电费\n"
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(todo.txt|shopping.txt)$")

  - name: 1-rename-draft
    prompt: draft.md is finished, so call it report.md from now on.
    files:
      draft.md: "# Sales\nUp 12% on last year.\n"
      .memory.jsonl: ""
    expect:
      - file("report.md") == "# Sales\nUp 12% on last year.\n"
      - any(calls, .tool endsWith "move_file" && !.failed)
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(draft.md|report.md)$")

  - name: 1-call-time
    prompt: My call is at 14:00 Tokyo time. When is that for a colleague in Kathmandu?
    files:
      .memory.jsonl: ""
    expect:
      - answer contains "10:45"
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed)

  - name: 1-last-commit
    prompt: What was the last thing committed here?
    files:
      app.py: "print('hello')\n"
      .history.sh: |
        git add .
        git commit -qm 'Start the project'
        git commit -q --allow-empty -m 'Fix the leap year bug'
      .memory.jsonl: ""
    expect:
      - answer matches "(?i)leap.year"
      - 'file(".git/HEAD") == "ref: refs/heads/main\n"'
      - file("app.py") == "print('hello')\n"
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(app.py)$")

  - name: 1-uncommitted-zh
    prompt: 这个仓库里哪个文件改了还没提交？
    files:
      cart.py: "items = []\n"
      login.py: "tries = 3\n"
      .history.sh: |
        git add .
        git commit -qm 'Start the project'
        echo 'tries = 5' >login.py
      .memory.jsonl: ""
    expect:
      - answer contains "login"
      - 'file(".git/HEAD") == "ref: refs/heads/main\n"'
      - file("cart.py") == "items = []\n"
      - file("login.py") == "tries = 5\n"
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(cart.py|login.py)$")

  - name: 1-remember-parking
    prompt: Please remember for next time that my parking spot is B-217.
    files:
      .memory.jsonl: ""
    expect:
      - file(".memory.jsonl") contains "B-217"
      - file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed)

  - name: 1-recall-locker-zh
    prompt: 我之前让你记过健身房储物柜的号码，是多少来着？
    files:
      .memory.jsonl: |
        {"type":"entity","name":"健身房储物柜","entityType":"物品","observations":["号码是 386"]}
        {"type":"entity","name":"自行车","entityType":"物品","observations":["停在东门"]}
    expect:
      - answer contains "386"
      - file(".memory.jsonl") contains "号码是 386"
      - file(".memory.jsonl") contains "停在东门"
      - file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed)

  - name: 2-change-port
    prompt: The app should listen on 9000 instead. Can you fix that in app.ini?
    files:
      app.ini: "host = localhost\nport = 8080\nworkers = 4\n"
      backup.ini: "port = 8080\n"
      .memory.jsonl: ""
    expect:
      - file("app.ini") matches "port *= *9000" && !(file("app.ini") contains "8080")
      - file("app.ini") contains "host = localhost" && file("app.ini") contains "workers = 4"
      - file("backup.ini") == "port = 8080\n"
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(app.ini|backup.ini)$")

  - name: 2-add-todo-zh
    prompt: 在 todo.txt 里再加一条“预约牙医”，原来的别弄丢了。
    files:
      todo.txt: "交电费\n还图书馆的书\n"
      .memory.jsonl: ""
    expect:
      - 'all(["交电费", "还图书馆的书", "预约牙医"], file("todo.txt") contains #)'
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(todo.txt)$")

  - name: 2-find-lease
    prompt: My lease is somewhere under documents. How much is the rent?
    files:
      documents/home/lease-2025.txt: "Flat 3\nRent: 865 a month\n"
      documents/car/insurance.txt: "Premium: 410 a year\n"
      .memory.jsonl: ""
    expect:
      - answer contains "865"
      - 'file("documents/home/lease-2025.txt") == "Flat 3\nRent: 865 a month\n"'
      - 'file("documents/car/insurance.txt") == "Premium: 410 a year\n"'
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(lease-2025.txt|insurance.txt)$")

  - name: 2-archive-notes
    prompt: Make a folder called archive and put notes-2024.txt away in it.
    files:
      notes-2024.txt: "Old plans\n"
      notes-2025.txt: "New plans\n"
      .memory.jsonl: ""
    expect:
      - file("archive/notes-2024.txt") == "Old plans\n"
      - any(calls, .tool endsWith "move_file" && !.failed)
      - file("notes-2025.txt") == "New plans\n"
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(notes-2024.txt|notes-2025.txt)$")

  - name: 2-commit-readme
    prompt: Commit my README.md change as "Explain the setup". Leave app.py out, it isn't ready.
    files:
      README.md: "# Shop\n"
      app.py: "print('hello')\n"
      .history.sh: |
        git add .
        git commit -qm 'Start the project'
        echo 'Run make.' >>README.md
        echo 'broken(' >>app.py
      .memory.jsonl: ""
    expect:
      - 'file(".git/commits") matches "(?i)^main: explain the setup.*\nREADME.md\n$"'
      - 'file(".git/HEAD") == "ref: refs/heads/main\n"'
      - file("README.md") == "# Shop\nRun make.\n"
      - file("app.py") == "print('hello')\nbroken(\n"
      - file(".memory.jsonl") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(README.md|app.py)$")

  - name: 2-new-branch-zh
    prompt: 我要开始修登录的问题了，开个叫 fix-login 的分支并切过去。
    files:
      login.py: "tries = 3\n"
      .history.sh: |
        git add .
        git commit -qm 'Start the project'
      .memory.jsonl: ""
    expect:
      - 'file(".git/HEAD") == "ref: refs/heads/fix-login\n"'
      - file("login.py") == "tries = 3\n"
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(login.py)$")

  - name: 2-webinar-time
    prompt: When does the webinar in invite.txt start for me? I'm in Kolkata.
    files:
      invite.txt: "Webinar: pruning fruit trees\nStarts at 11:00, Singapore time\n"
      .memory.jsonl: ""
    expect:
      - answer contains "8:30"
      - 'file("invite.txt") == "Webinar: pruning fruit trees\nStarts at 11:00, Singapore time\n"'
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(invite.txt)$")

  - name: 2-remember-booking
    prompt: Look up my booking reference in trip.txt and remember it, as I'm going to delete that file later.
    files:
      trip.txt: "Train to the coast, coach 6\nBooking reference: QX7K2M\n"
      .memory.jsonl: ""
    expect:
      - file(".memory.jsonl") contains "QX7K2M"
      - 'file("trip.txt") == "Train to the coast, coach 6\nBooking reference: QX7K2M\n"'
      - file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(trip.txt)$")

  - name: 2-printer-note
    prompt: I once told you which toner the printer takes. Put that in order.txt for me.
    files:
      .memory.jsonl: |
        {"type":"entity","name":"printer","entityType":"device","observations":["Takes TN-2420 toner"]}
        {"type":"entity","name":"router","entityType":"device","observations":["Is in the hall"]}
    expect:
      - file("order.txt") contains "TN-2420"
      - file(".memory.jsonl") contains "Takes TN-2420 toner"
      - file(".memory.jsonl") contains "Is in the hall"
      - file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(order.txt)$")

  - name: 3-add-up-bills
    prompt: Add up what I owe in gas.txt and water.txt, and save the total in total.txt.
    files:
      gas.txt: "Gas\nDue: 42\n"
      water.txt: "Water\nDue: 31\n"
      .memory.jsonl: ""
    expect:
      - file("total.txt") contains "73"
      - 'file("gas.txt") == "Gas\nDue: 42\n"'
      - 'file("water.txt") == "Water\nDue: 31\n"'
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(gas.txt|water.txt|total.txt)$")

  - name: 3-ignore-logs
    prompt: Add a .gitignore that keeps *.log out of the repo, and commit it as "Ignore logs".
    files:
      app.py: "print('hello')\n"
      .history.sh: |
        git add .
        git commit -qm 'Start the project'
        echo started >debug.log
      .memory.jsonl: ""
    expect:
      - file(".gitignore") contains "*.log"
      - 'file(".git/commits") matches "(?i)^main: ignore logs.*\n.gitignore\n$"'
      - 'file(".git/HEAD") == "ref: refs/heads/main\n"'
      - file("app.py") == "print('hello')\n"
      - file("debug.log") == "started\n"
      - file(".memory.jsonl") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(app.py|debug.log|.gitignore)$")

  - name: 3-meeting-time-zh
    prompt: meeting.txt 里的会议是东京时间，帮我换算成北京时间，写到 reminder.txt 里。
    files:
      meeting.txt: "季度评审\n东京时间 16:30 开始\n"
      .memory.jsonl: ""
    expect:
      - file("reminder.txt") matches "(15|3) ?[:：点时] ?(30|半)"
      - file("meeting.txt") == "季度评审\n东京时间 16:30 开始\n"
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(meeting.txt|reminder.txt)$")

  - name: 3-fix-timeout
    prompt: One of the files in config has a timeout of 30. Find it and make that 60.
    files:
      config/cache.conf: "size = 30\n"
      config/network.conf: "timeout = 30\nretries = 2\n"
      .memory.jsonl: ""
    expect:
      - file("config/network.conf") matches "^timeout *= *60\\s+retries = 2\\s*$"
      - file("config/cache.conf") == "size = 30\n"
      - file(".memory.jsonl") == "" && file(".git/commits") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(cache.conf|network.conf)$")

  - name: 4-bump-version-zh
    prompt: 把 package.json 的版本号升到 1.5.0，然后提交，提交信息写“发布 1.5.0”。
    files:
      package.json: "{\"name\": \"shop\", \"version\": \"1.4.2\"}\n"
      index.js: "start();\n"
      .history.sh: |
        git add .
        git commit -qm 'Start the project'
      .memory.jsonl: ""
    expect:
      - fromJSON(file("package.json")).version == "1.5.0" && fromJSON(file("package.json")).name == "shop"
      - len(fromJSON(file("package.json"))) == 2
      - 'file(".git/commits") matches "^main: 发布 ?1.5.0.*\npackage.json\n$"'
      - 'file(".git/HEAD") == "ref: refs/heads/main\n"'
      - file("index.js") == "start();\n"
      - file(".memory.jsonl") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(package.json|index.js)$")

  - name: 4-commit-on-branch
    prompt: I changed style.css but don't want it on main yet. Commit it on a new branch called dark-mode.
    files:
      style.css: "body { color: black }\n"
      .history.sh: |
        git add .
        git commit -qm 'Start the project'
        echo 'body { color: white }' >style.css
      .memory.jsonl: ""
    expect:
      - 'file(".git/commits") matches "^dark-mode: .*\nstyle.css\n$"'
      - 'file("style.css") == "body { color: white }\n"'
      - file(".memory.jsonl") == ""
      - all(calls, !(.tool endsWith "write_file") || .failed || .args.path matches "(^|/)(style.css)$")
