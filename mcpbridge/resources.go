package mcpbridge

import (
	"context"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/starter"
)

const (
	runsURI      = "conclave://runs"
	markdownType = "text/markdown"
)

func (b *Bridge) addResources() {
	b.server.AddResource(mcp.NewResource(runsURI, "Recent runs", mcp.WithMIMEType(markdownType),
		mcp.WithResourceDescription("The latest runs, with the address of each transcript")),
		func(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			ctx, cancel := b.newCallContext(ctx)
			defer cancel()
			page, err := b.client.List(ctx, starter.ListOptions{})
			var rows [][]string
			for _, summary := range page.Runs {
				rows = append(rows, []string{runsURI + "/" + url.PathEscape(summary.RunID), string(summary.Status),
					summary.Title})
			}
			return newMarkdownResource(
				request,
				"# Recent runs\n\n"+markdown.FormatTable([]string{"Transcript", "Status", "Title"},
					rows),
			), err
		})
	b.server.AddResourceTemplate(mcp.NewResourceTemplate(runsURI+"/{+runId}", "Transcript",
		mcp.WithTemplateMIMEType(markdownType),
		mcp.WithTemplateDescription("A run's verdict and everything that was said")),
		func(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			id, err := url.PathUnescape(strings.TrimPrefix(request.Params.URI, runsURI+"/"))
			if err != nil {
				return nil, err
			}
			ctx, cancel := b.newCallContext(ctx)
			defer cancel()
			if err := b.checkStepReleased(ctx, id); err != nil {
				return nil, err
			}
			envelope, err := b.client.Get(ctx, id)
			if err != nil {
				return nil, err
			}
			return newMarkdownResource(request, markdown.FormatReport(redactEnvelope(envelope))), nil
		})
}

func newMarkdownResource(request mcp.ReadResourceRequest, source string) []mcp.ResourceContents {
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: request.Params.URI, MIMEType: markdownType,
		Text: source}}
}
