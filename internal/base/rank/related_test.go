package rank

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

// related returns the names that match query, best first. Each is a family of its own.
func related(query string, names ...string) (found []string) {
	var docs [][]string
	var groupOf []int
	for i, name := range names {
		docs, groupOf = append(docs, []string{name}), append(groupOf, i)
	}
	var hits []Hit
	for doc, score := range New(docs, plain).ScoreRelated(query, groupOf) {
		if score > 0 {
			hits = append(hits, Hit{doc, score})
		}
	}
	slices.SortFunc(hits, BestFirst)
	for _, hit := range hits {
		found = append(found, names[hit.Doc])
	}
	return found
}

func TestScoreRelatedPutsTheMeantDocumentFirst(t *testing.T) {
	names := []string{"delete_directory", "remove_directory", "天气预报", "演示文稿", "文稿", "checkout", "kubernetes", "fetch_url",
		"screenshot", "我的一个", "book_flight", "play_music", "read_file", "read_pdf_file", "timezone", "zone", "unsubscribe", "geocode_coordinates", "doi", "cve", "list_skus"}
	for query, want := range map[string]string{
		"remove the folder":          "remove_directory", // the word itself beats its synonym
		"删除文件夹":                      "delete_directory",
		"the weather":                "天气预报",
		"presentation":               "演示文稿", // a long word must be there whole
		"CheckOut":                   "checkout",
		"how do I remove it":         "remove_directory", // no DOI
		"any CVEs?":                  "cve",
		"cves":                       "cve",
		"SKUs":                       "list_skus",
		"kuber":                      "kubernetes",
		"帮我截个图":                      "screenshot",
		"I have a layover":           "book_flight", // a cue
		"opting out":                 "unsubscribe", // a phrase, inflected and with a stop word
		"which time zone":            "timezone",
		`remove "zone checkout"`:     "remove_directory", // quoted words are what to work on
		"https://a.test/b":           "fetch_url",
		"~/music/play.txt":           "read_file",     // a path is not about its words
		`D:\music\play.pdf`:          "read_pdf_file", // but its extension speaks
		"北京/上海明天的天气":                 "天气预报",          // no path
		"看/tmp/a里的天气":                "天气预报",          // a path ends where Chinese begins
		"what is at 48.858, 2.2945?": "geocode_coordinates",
	} {
		if got := related(query, names...); len(got) == 0 || got[0] != want {
			t.Errorf("%q: got %v, want %s first", query, got, want)
		}
	}
	for _, query := range []string{"", "the of a \xff", "thanks!", "谢谢了"} {
		if got := related(query, names...); got != nil {
			t.Errorf("%q matched %v", query, got)
		}
	}
	if got := related("order 订单"); got != nil {
		t.Errorf("an empty index gave %v", got)
	}
	if hits := New([][]string{{"delete_directory"}}, plain).Search("erase the folder", 5); len(hits) > 0 {
		t.Errorf("Search used synonyms: %v", hits)
	}
}

func TestAMatchSpeaksForItsFamily(t *testing.T) {
	scores := New([][]string{{"heron"}, {"xyzzy"}, {"plugh"}}, plain).ScoreRelated("heron", []int{0, 0, 1})
	if scores[0] <= scores[1] || scores[1] <= 0 || scores[2] != 0 {
		t.Errorf("got %v", scores)
	}
}

func TestALongMessageIsReadFromItsStart(t *testing.T) {
	var padding string
	for i := range maxQueryTerms {
		padding += fmt.Sprintf(" %dx", i)
	}
	if got := related("xyzzy"+padding+" plugh", "xyzzy", "plugh"); !slices.Equal(got, []string{"xyzzy"}) {
		t.Errorf("got %v", got)
	}
}

func TestPastedLinksLeaveRoomForTheRequest(t *testing.T) {
	query := "xyzzy"
	for i := range maxQueryTerms {
		query += fmt.Sprintf(" https://host%d.test/", i)
	}
	if got := related(query, "xyzzy", "plugh"); !slices.Equal(got, []string{"xyzzy"}) {
		t.Errorf("got %v", got)
	}
}

func FuzzScoreRelated(f *testing.F) {
	for _, query := range []string{"截个图 ~/a/b.txt", "opt-out at 1.25, 2.50", "ſİ ひらがな é-\xff", "个个 RFC1"} {
		f.Add(query)
	}
	index := New([][]string{{"read_file"}, {"截图"}}, plain)
	f.Fuzz(func(t *testing.T, query string) {
		for _, score := range index.ScoreRelated(query, []int{0, 0}) {
			if math.IsNaN(score) || math.IsInf(score, 0) || score < 0 {
				t.Errorf("a score is %v", score)
			}
		}
	})
}

func TestAnIndexForgetsStemsPastItsLimit(t *testing.T) {
	index := New([][]string{{"herons"}}, plain)
	for i := range maxStems {
		index.stems[fmt.Sprint(i)] = ""
	}
	if scores := index.ScoreRelated("heron", []int{0}); scores[0] <= 0 || len(index.stems) >= maxStems {
		t.Errorf("got %v, with %d stems kept", scores, len(index.stems))
	}
}
