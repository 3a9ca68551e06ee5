package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/yamltree"
	"agentchat/internal/front/flow"
)

const formatVersion = 1

// The keys of each kind of map. A test holds the JSON Schema to them.
var (
	suiteKeys = []string{"$schema", "version", "name", "description", "mcpServers", "passRate", "cases"}
	caseKeys  = []string{
		"name", "description", "tool", "args", "fails", "prompt", "files", "answers", "expect", "passRate",
		"resource", "getPrompt", "flow", "inputs",
	}
	actionKeys = []string{"tool", "resource", "getPrompt", "flow"} // those that give a result
)

// What the expressions of each kind of case can see.
var (
	toolNames   = []string{"result", "ms", "file"}
	flowNames   = []string{"result", "calls", "ms", "file"}
	promptNames = []string{"answer", "calls", "steps", "tokens", "ms", "file"}
)

type parser struct {
	suite    *Suite
	problems []problem
}

type problem struct {
	line int
	text string
}

func (p *parser) problem(line int, format string, args ...any) {
	p.problems = append(p.problems, problem{line, fmt.Sprintf(format, args...)})
}

func (p *parser) err() error {
	slices.SortStableFunc(p.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var lines []string
	if len(p.problems) > 1 {
		lines = append(lines, fmt.Sprintf("the test file has %d problems", len(p.problems)))
	}
	for _, found := range p.problems[:min(maxProblems, len(p.problems))] {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", p.suite.Path, found.line, found.text))
	}
	const hint = "nothing was run; `agentchat test --help` shows the format"
	return fault.Usage(errors.New(strings.Join(lines, "\n")), hint)
}

func (p *parser) parse(root *rawjson.Node) {
	if !p.checkMap(root, "a test file", suiteKeys) {
		return
	}
	version := root.Get("version")
	if version != nil && version.Text != strconv.Itoa(formatVersion) {
		p.problem(version.Line, "this release reads test files of version %d; upgrade agentchat", formatVersion)
	}
	servers := root.Get("mcpServers")
	if !servers.IsNull() && p.checkMap(servers, "mcpServers", nil) {
		for _, entry := range servers.Children() {
			p.checkMap(entry, "the server "+entry.Key, nil)
		}
		p.suite.Servers = rawjson.Members(gjson.ParseBytes(servers.JSON()))
	}
	passRate := p.passRate(root.Get("passRate"), 1)
	cases := root.Get("cases")
	switch {
	case cases == nil:
		p.problem(root.Line, "a test file needs cases")
	case cases.Kind != rawjson.List || len(cases.Children()) == 0:
		p.problem(cases.Line, "cases must be a list of one case or more")
	case len(cases.Children()) > maxCases:
		p.problem(cases.Line, "there are %d cases, and the limit is %d", len(cases.Children()), maxCases)
	default:
		p.parseCases(cases.Children(), passRate)
	}
}

// checkMap reports whether n is a map, and complains of keys other than known, if there are any.
func (p *parser) checkMap(n *rawjson.Node, what string, known []string) bool {
	return yamltree.CheckMap(n, what, known, p.problem)
}

func (p *parser) parseCases(list []*rawjson.Node, passRate float64) {
	lines := map[string]int{}
	for _, n := range list {
		if !p.checkMap(n, "a case", caseKeys) {
			continue
		}
		c := &Case{Line: n.Line, passRate: p.passRate(n.Get("passRate"), passRate)}
		name := n.Get("name")
		switch {
		case !isText(name):
			p.problem(n.Line, "a case needs a name")
		case lines[name.Text] != 0:
			p.problem(name.Line, "duplicate name %s: line %d has it too", name.Text, lines[name.Text])
		default:
			c.Name = name.Text
			lines[name.Text] = name.Line
		}
		p.parseAction(c, n)
		p.parseFiles(c, n.Get("files"))
		p.parseAnswers(c, n.Get("answers"))
		p.parseExpect(c, n)
		p.suite.Cases = append(p.suite.Cases, c)
	}
}

func (p *parser) parseAction(c *Case, n *rawjson.Node) {
	if prompt := n.Get("prompt"); prompt != nil {
		p.parsePrompt(c, prompt)
		for _, key := range slices.Concat(actionKeys, []string{"args", "inputs", "fails"}) {
			if n.Get(key) != nil {
				p.problem(prompt.Line, "a case with a prompt takes no %s; getPrompt gets a server's prompt", key)
				break
			}
		}
		return
	}
	given := slices.DeleteFunc(slices.Clone(actionKeys), func(key string) bool { return n.Get(key) == nil })
	if len(given) > 1 {
		p.problem(n.Line, "a case does one thing, and this has %s", strings.Join(given, " and "))
		return
	}
	if len(given) == 0 || !isText(n.Get(given[0])) {
		p.problem(n.Line, "a case needs tool: NAME, resource: URI, getPrompt: NAME, flow: FILE or prompt: TEXT")
		return
	}
	action := n.Get(given[0])
	argsKey := "args"
	switch given[0] {
	case "tool":
		c.Tool = action.Text
	case "getPrompt":
		c.GetPrompt = action.Text
	case "resource":
		c.Resource = action.Text
		argsKey = ""
	case "flow":
		p.parseFlow(c, action)
		argsKey = "inputs"
	}
	c.Args = json.RawMessage("{}")
	for _, key := range []string{"args", "inputs"} {
		switch args := n.Get(key); {
		case args != nil && key != argsKey:
			p.problem(args.Line, "a case with %s takes no %s", given[0], key)
		case !args.IsNull() && p.checkMap(args, key, nil):
			c.Args = args.JSON()
		}
	}
	if fails := n.Get("fails"); fails != nil {
		err := json.Unmarshal(fails.JSON(), &c.fails)
		if err != nil {
			p.problem(fails.Line, "fails must be true or false")
		}
	}
}

// parseFlow reads the flow that n names, from the test file's folder.
func (p *parser) parseFlow(c *Case, n *rawjson.Node) {
	c.Flow = n.Text
	file := n.Text
	if !filepath.IsAbs(file) {
		file = filepath.Join(filepath.Dir(p.suite.Path), file)
	}
	f, err := flow.Load(file)
	if err == nil {
		err = f.Err()
	}
	if err != nil {
		p.problem(n.Line, "%v", err)
	}
	c.flow = f
}

func (p *parser) parsePrompt(c *Case, prompt *rawjson.Node) {
	turns := prompt.OneOrMore()
	if len(turns) == 0 {
		p.problem(prompt.Line, "the prompt is empty")
	}
	for _, turn := range turns {
		if !isText(turn) {
			p.problem(turn.Line, "a prompt must be text; put quotes around one that holds a colon")
		}
		c.Prompts = append(c.Prompts, turn.Text)
	}
}

func (p *parser) parseFiles(c *Case, files *rawjson.Node) {
	if files == nil {
		return
	}
	c.files = map[string]string{}
	if files.IsNull() || !p.checkMap(files, "files", nil) {
		return
	}
	if len(files.Children()) > maxFiles {
		p.problem(files.Line, "there are %d files, and the limit is %d", len(files.Children()), maxFiles)
		return
	}
	for _, file := range files.Children() {
		name := path.Clean(file.Key)
		_, seen := c.files[name]
		switch {
		case !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, "\\\x00"):
			p.problem(file.Line, "the path %s must be relative, stay inside the folder, and use /", file.Key)
		case strings.HasSuffix(file.Key, "/"):
			p.problem(file.Line, "%s is a folder; name a file in it", file.Key)
		case file.IsContainer():
			p.problem(file.Line, "the content of %s must be text; put quotes around it", file.Key)
		case seen:
			p.problem(file.Line, "the file %s is written twice", name)
		case file.IsNull():
			c.files[name] = ""
		default:
			c.files[name] = file.Text
		}
	}
	for _, file := range files.Children() {
		for dir := path.Dir(path.Clean(file.Key)); dir != path.Dir(dir); dir = path.Dir(dir) {
			if _, isFile := c.files[dir]; isFile {
				p.problem(file.Line, "%s cannot be both a file and the folder of %s", dir, file.Key)
			}
		}
	}
}

func (p *parser) parseAnswers(c *Case, answers *rawjson.Node) {
	for _, n := range answers.OneOrMore() {
		switch {
		case n.Kind == rawjson.Map:
			c.Answers = append(c.Answers, Answer{Fields: n.JSON()})
		case n.Kind == rawjson.List || n.IsNull():
			p.problem(n.Line, "an answer is a map of fields, decline, or text")
		default:
			c.Answers = append(c.Answers, Answer{Decline: n.Text == "decline", Text: n.Text})
		}
	}
}

func (p *parser) parseExpect(c *Case, n *rawjson.Node) {
	names := toolNames
	if n.Get("prompt") != nil {
		names = promptNames
	}
	if n.Get("flow") != nil {
		names = flowNames
	}
	if c.files != nil {
		names = slices.Concat(names, []string{"changed"})
	}
	for _, condition := range n.Get("expect").OneOrMore() {
		if condition.IsContainer() {
			p.problem(condition.Line, "expect takes expressions; put quotes around one that holds a colon")
			continue
		}
		assertion, err := flow.NewAssertion(condition.Text, names)
		if err != nil {
			p.problem(condition.Line, "%v", err)
		}
		c.expect = append(c.expect, expectation{condition.Line, assertion})
	}
}

func (p *parser) passRate(n *rawjson.Node, otherwise float64) float64 {
	if n == nil {
		return otherwise
	}
	rate, err := strconv.ParseFloat(n.Text, 64)
	inRange := rate >= 0 && rate <= 1
	if err != nil || !inRange {
		p.problem(n.Line, "passRate must be a number from 0 to 1")
	}
	return rate
}

func isText(n *rawjson.Node) bool {
	return !n.IsNull() && !n.IsContainer() && strings.TrimSpace(n.Text) != ""
}
