package report

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
)

// GitHub takes 65,536 characters in a comment. The gap is for the line that passes this mark.
const maxMarkdownBytes = 50_000

// markdownText keeps a user's text from becoming markup, a link or a mention. It must not begin a line.
func markdownText(text string) string {
	const most = 300
	var safe strings.Builder
	previous := ' '
	for _, r := range shorten(text, most) {
		switch {
		case unicode.IsControl(r):
			r = ' '
		case strings.ContainsRune("\\`*_[]<>|&~$", r):
			safe.WriteByte('\\')
		// GitHub finds these after it has removed backslashes, so only a zero-width space stops it.
		case previous == '@', previous == '#', previous == ':' && r == '/', unicode.ToLower(previous) == 'w' && r == '.':
			safe.WriteRune('\u200b')
		}
		safe.WriteRune(r)
		previous = r
	}
	return strings.TrimSpace(safe.String())
}

// markdownCode fences a command with more backticks than it holds.
func markdownCode(command string) string {
	const most = 1000
	command = strings.NewReplacer("\n", " ", "\r", " ").Replace(shorten(command, most))
	fence := strings.Repeat("`", 1+strings.Count(command, "`"))
	return fence + " " + command + " " + fence
}

// document is Markdown that stops growing at its limit.
type document struct {
	bytes.Buffer
	cut bool
}

func (d *document) add(format string, values ...any) {
	if d.cut = d.cut || d.Len() > maxMarkdownBytes; !d.cut {
		fmt.Fprintf(d, format, values...)
	}
}

func emojiOf(tone string) string {
	return map[string]string{"good": "✅", "caught": "✅", "bad": "❌", "unsure": "⚠️", "quiet": "➖"}[tone]
}

func (o *overview) markdown() []byte {
	var d document
	d.add("## %s stoat: %s\n\n**%s %s.** %s\n", emojiOf(o.Tone), o.Word, o.Question, markdownText(o.Answer), o.Because)
	for _, caveat := range o.Caveats[:min(len(o.Caveats), 10)] {
		d.add("\n> %s\n", markdownText(caveat))
	}
	for _, p := range o.Problems {
		d.add("\n- %s **%s:** %s", emojiOf(p.Tone), p.Word, markdownText(withBroker(p.Title, p.Broker)))
		for _, detail := range []string{p.Why, p.Example} {
			if detail != "" {
				d.add("<br>%s", markdownText(detail))
			}
		}
		if p.Rerun != "" {
			d.add("<br>%s", markdownCode(p.Rerun))
		}
		d.add("\n")
	}
	if o.Verify != nil {
		d.grid("Your queues under each fault", &o.Verify.grid)
	}
	if o.Interop != nil {
		d.grid("Between clients", &o.Interop.grid)
	}
	if len(o.Cards) > 0 && !d.cut {
		d.add("\n<details><summary>%s</summary>\n\n| result | scenario | broker | confirmed | time |\n| --- | --- | --- | ---: | ---: |\n", counted(len(o.Cards), "scenario"))
		for _, c := range o.Cards {
			d.add("| %s %s | %s | %s | %s | %s |\n", emojiOf(c.Tone), c.Word, markdownText(c.Name), markdownText(c.Broker), commas(c.Confirmed), wholeSeconds(c.Seconds))
		}
		d.WriteString("\n</details>\n")
	}
	if d.cut {
		d.WriteString("\n\nThis summary is cut short.")
	}
	d.WriteString("\nThe whole result is in `" + PageFile + "`.")
	return d.Bytes()
}

func (d *document) grid(title string, g *grid) {
	d.add("\n### %s\n\n| %s |", title, g.Corner)
	for _, column := range g.Columns {
		d.add(" %s |", markdownText(column))
	}
	d.add("\n|%s\n", strings.Repeat(" --- |", len(g.Columns)+1))
	for _, row := range g.Rows {
		d.add("| %s |", markdownText(row))
		for _, column := range g.Columns {
			cell := g.Cell(row, column)
			d.add(" %s<br>%s |", cell.Mark, markdownText(cell.Word))
		}
		d.add("\n")
	}
}
