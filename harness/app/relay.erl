% Stands in the broker's place on a Compose project's networks. A container cannot dial stoat, so
% stoat keeps spare connections open to the tunnel port. Each client is joined to one of them,
% after a line with the client's address. Published ports are passed on to their services.
Options = [binary, {active, false}, {nodelay, true}, {exit_on_close, false}],
Listen = fun(Port) ->
    {ok, Listener} = gen_tcp:listen(list_to_integer(Port), [{backlog, 512}, {reuseaddr, true} | Options]),
    Listener
end,
Copy = fun Copy(From, To) ->
    case gen_tcp:recv(From, 0) of
        {ok, Data} ->
            case gen_tcp:send(To, Data) of
                ok -> Copy(From, To);
                _ -> gen_tcp:close(From)
            end;
        _ -> gen_tcp:shutdown(To, write)
    end
end,
Serve = fun Serve(Listener, Reach) ->
    Accepted = gen_tcp:accept(Listener),
    spawn(fun() -> Serve(Listener, Reach) end),
    catch begin
        {ok, Near} = Accepted,
        {ok, Far} = Reach(Near),
        {_, Back} = spawn_monitor(fun() -> Copy(Far, Near) end),
        Copy(Near, Far),
        receive {'DOWN', Back, _, _, _} -> gen_tcp:close(Near), gen_tcp:close(Far) end
    end
end,
[TunnelPort | Ports] = init:get_plain_arguments(),
Tunnel = Listen(TunnelPort),
ToStoat = fun(Client) ->
    {ok, {Address, _}} = inet:peername(Client),
    {ok, Spare} = gen_tcp:accept(Tunnel),
    ok = gen_tcp:send(Spare, [inet:ntoa(Address), "\n"]),
    {ok, Spare}
end,
lists:foreach(fun(Argument) ->
    [Port | Target] = string:split(Argument, ":", all),
    Listener = Listen(Port),
    Reach = case Target of
        [] -> ToStoat;
        [Service, Inner] -> fun(_) -> gen_tcp:connect(Service, list_to_integer(Inner), Options, 2000) end
    end,
    spawn(fun() -> Serve(Listener, Reach) end)
end, Ports),
io:put_chars("the relay is ready\n"),
timer:sleep(infinity).
