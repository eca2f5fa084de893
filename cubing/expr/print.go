package expr

import (
	"fmt"
	"strconv"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/expr/builtin"
	"livecube/cubing/value"
	"livecube/cubing/vector"
)

// String returns e as readable SQL.
func (e *Expr) String() string {
	var p printer
	p.write(e)
	return p.String()
}

// Key returns a canonical text, such that expressions with equal keys have
// equal types and values. Columns are known by their Index.
func (e *Expr) Key() string {
	p := printer{canonical: true}
	p.write(e)
	return p.String()
}

type printer struct {
	strings.Builder
	canonical bool
}

var spelledOut = map[string]string{"~~": "LIKE", "!~~": "NOT LIKE", "~~*": "ILIKE", "!~~*": "NOT ILIKE", "is distinct from": "IS DISTINCT FROM"}

func (p *printer) write(e *Expr) {
	switch {
	case e == nil:
	case e.Op == OpColumn && (p.canonical || e.Name == ""):
		p.WriteString("#" + strconv.Itoa(e.Index))
	case e.Op == OpColumn:
		p.WriteString(e.Name)
	case e.Op == OpConst:
		p.constant(e)
	case e.Op == OpAnd:
		p.operands(e.Args, " AND ")
	case e.Op == OpOr:
		p.operands(e.Args, " OR ")
	case e.Op == OpNot:
		p.WriteString("NOT ")
		p.operand(e.Args[0])
	case e.Op == OpCase:
		p.choice(e.Args)
	case e.Op == OpCast:
		p.operand(e.Args[0])
		p.WriteString("::" + e.Type.String())
	default:
		p.call(e)
	}
	if p.canonical && e != nil && e.zoneName() != "" {
		p.WriteString("@" + strconv.Quote(e.zoneName()))
	}
}

func (p *printer) constant(e *Expr) {
	k, text := e.Type.Kind, "NULL"
	bare := e.isNull() || k == vector.Unknown || k == vector.Text || k == vector.Bool
	switch {
	case e.isNull():
	case k == vector.Bool:
		text = strconv.FormatBool(e.is(true))
	default:
		text = string(value.AppendText(nil, e.Value, 0, calendar.UTC))
		if k >= vector.Int2 && k <= vector.Float8 && !strings.ContainsAny(text, "NI") {
			bare = true
		} else {
			text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
		}
	}
	p.WriteString(text)
	if p.canonical && k == vector.Bitmap {
		fmt.Fprint(p, e.Type.Elem, e.Value.SetAt(0).HasNull()) // the text shows neither
	}
	if p.canonical || !bare {
		p.WriteString("::" + e.Type.String())
	}
}

func (p *printer) choice(args []*Expr) {
	p.WriteString("CASE")
	for ; len(args) > 1; args = args[2:] {
		p.WriteString(" WHEN ")
		p.write(args[0])
		p.WriteString(" THEN ")
		p.write(args[1])
	}
	p.WriteString(" ELSE ")
	p.write(args[0])
	p.WriteString(" END")
}

func (p *printer) call(e *Expr) {
	switch name, args := e.Name, e.Args; {
	case spelledOut[name] != "":
		p.operands(args, " "+spelledOut[name]+" ")
	case name == "in" || strings.HasSuffix(name, " any") || strings.HasSuffix(name, " all"):
		p.operand(args[0])
		p.list(" "+strings.ToUpper(name)+" (", args[1:], ")")
	case strings.HasPrefix(name, "is "):
		p.operand(args[0])
		p.WriteString(" " + strings.ToUpper(name))
	case builtin.IsOperator(name) && len(args) == 1:
		p.WriteString(name + " ")
		p.operand(args[0])
	case builtin.IsOperator(name):
		p.operands(args, " "+name+" ")
	case name == "array":
		p.list("ARRAY[", args, "]")
	case name == "array element" || name == "array slice":
		p.operand(args[0])
		p.WriteString("[")
		p.operands(args[1:], ":")
		p.WriteString("]")
	case name == "extract":
		p.WriteString("extract(")
		p.operands(args, " FROM ")
		p.WriteString(")")
	default:
		p.list(name+"(", args, ")")
	}
}

func (p *printer) list(open string, args []*Expr, end string) {
	p.WriteString(open)
	for i, arg := range args {
		if i > 0 {
			p.WriteString(", ")
		}
		p.write(arg)
	}
	p.WriteString(end)
}

func (p *printer) operands(args []*Expr, separator string) {
	logical := separator == " AND " || separator == " OR "
	for i, arg := range args {
		if i > 0 {
			p.WriteString(separator)
		}
		if logical && !p.canonical && arg.Op != OpAnd && arg.Op != OpOr {
			p.write(arg)
		} else {
			p.operand(arg)
		}
	}
}

// operand brackets e unless it holds together without that.
func (p *printer) operand(e *Expr) {
	loose := e.Op == OpAnd || e.Op == OpOr || e.Op == OpNot ||
		e.Op == OpCall && (builtin.IsOperator(e.Name) || e.Name == "in" || strings.HasPrefix(e.Name, "is "))
	if loose {
		p.list("(", []*Expr{e}, ")")
	} else {
		p.write(e)
	}
}
