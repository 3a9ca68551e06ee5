package rank

import "testing"

func TestCoverageTellsAGoodMatchFromTheNearest(t *testing.T) {
	index := New([][]string{{"create a support ticket"}, {"read a file"}}, plain)
	for query, good := range map[string]bool{"read file": true, "读取文件": true, "create kubernetes cluster": false} {
		if got := index.Coverage(query); (got >= 0.5) != good {
			t.Errorf("%s: coverage %v", query, got)
		}
	}
}
