package format

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"codeberg.org/readeck/go-readability/v2/render"
	"golang.org/x/net/html"

	"nuruk/schemas/fieldpath"
)

// A post is a row of a StackExchange Posts.xml, with its body as text.
type post struct {
	Row    int64
	ID     uint32
	Parent uint32 // zero for a question
	Score  int
	Text   string
	Record Record // its id and fields
}

// readXML makes a document of each question of a Posts.xml: its title, its
// body, and its answers from the highest score down.
func (r *reader) readXML(s stream) error {
	limited := &io.LimitedReader{R: s, N: MaxRecord}
	decoder := xml.NewDecoder(limited)
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil } // it is UTF-8 by now
	next := func() (xml.StartElement, error) {
		for limited.N = MaxRecord; ; {
			token, err := decoder.Token()
			if limited.N == 0 {
				return xml.StartElement{}, errTooLarge
			}
			if element, ok := token.(xml.StartElement); ok || err != nil {
				return element, err
			}
		}
	}
	root, err := next()
	switch name := root.Name.Local; {
	case slices.Contains(strings.Fields("badges comments posthistory postlinks tags users votes"), name):
		return r.skip(s.source, "a StackExchange table other than Posts.xml")
	case name == "mediawiki":
		return errors.New("it is a MediaWiki dump, whose pages are in wiki markup; run wikiextractor on it, and give nuruk the output")
	case name != "posts":
		return errors.New("of XML, only StackExchange's Posts.xml is supported; set format: text to take it as it is")
	case err != nil:
		return corrupt(err)
	}
	r.found(s, Form{Format: "stackexchange", Fields: strings.Fields("Id Score Title Tags CreationDate")})

	threads, err := newThreads()
	if err != nil {
		return err
	}
	defer threads.close()
	for row := int64(1); !r.Sample || row <= 2000; row++ {
		element, err := next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut
			break
		} else if err != nil {
			return corrupt(err)
		}
		switch p, err := r.parsePost(element, row); {
		case err != nil:
			if err := r.record(s, row, bad(fmt.Append(nil, element.Attr), err)); err != nil {
				return err
			}
		case p != nil:
			if err := threads.add(*p); err != nil {
				return err
			}
		}
	}
	return threads.each(func(first post, answers []post) error {
		slices.SortFunc(answers, func(a, b post) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Row, b.Row)) })
		texts := []string{first.Text}
		for _, answer := range answers {
			texts = append(texts, answer.Text)
		}
		first.Record.Text = strings.Join(texts, "\n\n")
		return r.record(s, first.Row, first.Record)
	})
}

// parsePost returns nil for a row that is neither question nor answer, such as a tag's wiki.
func (r *reader) parsePost(element xml.StartElement, row int64) (*post, error) {
	get := func(name string) string {
		if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return fieldpath.SameName(a.Name.Local, name) }); i >= 0 {
			return element.Attr[i].Value
		}
		return ""
	}
	p := &post{Row: row}
	_, err := fmt.Sscan(get("Id"), &p.ID)
	switch get("PostTypeId") {
	case "1":
	case "2":
		_, parentErr := fmt.Sscan(get("ParentId"), &p.Parent)
		err = errors.Join(err, parentErr)
	case "":
		return nil, errors.New("the row has no PostTypeId")
	default:
		return nil, nil
	}
	if err != nil {
		return nil, errors.New("the row has no valid Id or ParentId")
	}
	_, _ = fmt.Sscan(get("Score"), &p.Score)
	body, err := html.Parse(strings.NewReader(get("Body")))
	if err != nil {
		return nil, err
	}
	p.Text = strings.TrimSpace(get("Title") + "\n\n" + strings.TrimSpace(render.InnerText(body)))
	r.addStrings(&p.Record, get)
	return p, nil
}
