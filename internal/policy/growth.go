package policy

import (
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

const (
	maxItems     = 100_000
	maxTextBytes = 4 << 20
	maxShift     = 4096
)

// OPA has no limit on memory, and these functions can fill it well within the timeout.
// Its table of functions is global, so they are wrapped before any policy runs.
func init() {
	limitGrowth(ast.NumbersRange, maxItems, "items", func(args []*ast.Term) float64 {
		return math.Abs(numberIn(args[1])-numberIn(args[0])) + 1
	})
	limitGrowth(ast.NumbersRangeStep, maxItems, "items", func(args []*ast.Term) float64 {
		return math.Floor(math.Abs(numberIn(args[1])-numberIn(args[0]))/max(1, numberIn(args[2]))) + 1
	})
	limitGrowth(ast.NetCIDRExpand, maxItems, "addresses", func(args []*ast.Term) float64 {
		prefix, err := netip.ParsePrefix(textIn(args[0]))
		if err != nil {
			return 0
		}
		return math.Exp2(float64(prefix.Addr().BitLen() - prefix.Bits()))
	})
	limitGrowth(ast.ArrayConcat, maxItems, "items", func(args []*ast.Term) (items float64) {
		for _, arg := range args[:2] {
			eachIn(arg, func(*ast.Term) { items++ })
		}
		return items
	})
	limitGrowth(ast.Concat, maxTextBytes, "bytes", func(args []*ast.Term) float64 {
		separator := len(textIn(args[0]))
		size := -separator
		eachIn(args[1], func(item *ast.Term) { size += separator + len(textIn(item)) })
		return float64(size)
	})
	limitGrowth(ast.Replace, maxTextBytes, "bytes", func(args []*ast.Term) float64 {
		text, old := textIn(args[0]), textIn(args[1])
		return float64(len(text) + strings.Count(text, old)*(len(textIn(args[2]))-len(old)))
	})
	limitGrowth(ast.BitsShiftLeft, maxShift, "more bits", func(args []*ast.Term) float64 { return numberIn(args[1]) })
}

// limitGrowth has a function fail when size foresees too large a result. Arguments of the wrong type are left for OPA to refuse.
func limitGrowth(builtin *ast.Builtin, limit int, unit string, size func(args []*ast.Term) float64) {
	original := topdown.GetBuiltin(builtin.Name)
	topdown.RegisterBuiltinFunc(builtin.Name, func(call topdown.BuiltinContext, args []*ast.Term, yield func(*ast.Term) error) error {
		if size(args) > float64(limit) {
			return fmt.Errorf("the result would be past the limit of %d %s", limit, unit)
		}
		return original(call, args, yield)
	})
}

func numberIn(term *ast.Term) float64 {
	number, _ := term.Value.(ast.Number)
	value, _ := strconv.ParseFloat(string(number), 64)
	return value
}

func textIn(term *ast.Term) string {
	text, _ := term.Value.(ast.String)
	return string(text)
}

func eachIn(term *ast.Term, visit func(*ast.Term)) {
	if collection, is := term.Value.(interface{ Foreach(func(*ast.Term)) }); is {
		collection.Foreach(visit)
	}
}
