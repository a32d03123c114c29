# frozen_string_literal: true

require "json"
require "webrick"

# An answer other than 200.
class Refusal < StandardError
  attr_reader :status

  def initialize(status, reason)
    super(reason)
    @status = status
  end
end

# The HTTP conventions that every client follows.
class Server < WEBrick::HTTPServer
  MAX_TARGET_BYTES = 8192
  MAX_BODY_BYTES = 1 << 20
  BAD_ENCODING = "the text must be percent-encoded UTF-8"

  # WEBrick's limit for the request line is a constant, and lower than the contract's.
  WEBrick::HTTPRequest.send(:remove_const, :MAX_URI_LENGTH)
  WEBrick::HTTPRequest::MAX_URI_LENGTH = 2 * MAX_TARGET_BYTES

  # Routes go by the target as it was sent. WEBrick would decode it and resolve its dots first.
  class Request < WEBrick::HTTPRequest
    def content
      content = "".b
      return content unless self["content-length"] || self["transfer-encoding"]

      continue
      body { |part| raise Refusal.new(413, "the body is larger than 1 MiB") if (content << part).bytesize > MAX_BODY_BYTES }
      content
    end

    private

    def parse_uri(*) = URI("http://client/")
  end

  def initialize(settings)
    super(BindAddress: settings.http_host, Port: settings.http_port, AccessLog: [], Logger: WEBrick::Log.new($stderr, WEBrick::Log::ERROR))
    @harnessed = settings.port_file
    @routes = {}
  end

  # The block gets the request, the response and the pattern's groups, and gives the answer's text.
  def route(method, path, &answer) = @routes[/\A#{path}\z/] = [method, answer]

  # Serves one of the harness's commands. A client that runs alone serves none.
  def control(path)
    return unless @harnessed

    route("POST", path) do |request|
      yield JSON.parse(request.content)
      "OK"
    end
  end

  def create_request(config) = Request.new(config)

  def service(request, response)
    response.keep_alive = false # so that a body that was not read does no harm
    response.content_type = "text/plain; charset=utf-8"
    response.body = answer(request.unparsed_uri, request, response)
  rescue Refusal => e
    response.status = e.status
    response.body = e.message
  end

  private

  def answer(target, request, response)
    raise Refusal.new(414, "the path is longer than 8192 bytes") if target.bytesize > MAX_TARGET_BYTES
    raise Refusal.new(400, BAD_ENCODING) unless target.ascii_only?

    @routes.each do |pattern, (method, handler)|
      next unless (match = pattern.match(target.partition("?").first))
      return handler.call(request, response, *match.captures) if request.request_method == method

      response["Allow"] = method
      raise Refusal.new(405, "use #{method}")
    end
    raise Refusal.new(404, "no such path")
  end
end
