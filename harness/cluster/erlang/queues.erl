% the state of this node's queues
% Each queue's own process answers, because the management statistics lag by seconds.
[VHost] = Args,
Overview = fun(Member) ->
    case erlang:function_exported(ra, member_overview, 2) of
        true -> ra:member_overview(Member, 2000);
        false -> % 3.10 has no such call, but puts the same overview in the process's status
            {status, _, _, [_, _, _, _, Status]} = sys:get_status(Member, 2000),
            {ok, hd([State || {ra_server_state, State} <- lists:flatten([Status | [Data || {data, Data} <- Status]])]), Member}
    end
end,
Quorum = fun(Q) ->
    {Name, _} = amqqueue:get_pid(Q),
    Members = case amqqueue:get_type_state(Q) of
        #{nodes := Uids} when is_map(Uids) -> #{members => maps:keys(Uids)}; % from 4.3
        #{nodes := Names} -> #{members => Names}
    end,
    case catch Overview({Name, node()}) of
        {ok, #{current_term := Term, last_applied := Applied, log := Log, machine := Machine} = Ra, _} ->
            Role = ets:lookup_element(ra_state, Name, 2),
            Leader = case maps:get(leader_id, Ra, undefined) of {_, Node} -> Node; _ -> null end,
            Members#{leader => Leader, leads => Role =:= leader, term => Term,
                     following => Role =:= follower andalso maps:get(membership, Ra, voter) =:= voter,
                     position => Applied, written => maps:get(last_index, Log),
                     messages => maps:get(num_messages, Machine)};
        _ -> Members
    end
end,
Stream = fun(Q) ->
    #{name := Id, nodes := Nodes} = amqqueue:get_type_state(Q),
    {ok, Members} = rabbit_stream_coordinator:members(Id),
    [Leader] = [Node || {Node, {Pid, writer}} <- maps:to_list(Members), is_pid(Pid)],
    Seen = #{members => Nodes, leader => Leader},
    Resource = amqqueue:get_name(Q),
    % A writer that was killed leaves its counters behind, beside those of the replica that follows it.
    Part = case Leader =:= node() of true -> osiris_writer; false -> osiris_replica end,
    case [Counters || {Key, Counters} <- maps:to_list(osiris_counters:overview()), Key =:= {Part, Resource}] of
        [#{offset := Last, first_offset := First, committed_offset := Committed}] ->
            Seen#{leads => Leader =:= node(), following => Leader =/= node(), position => Last + 1, written => Last + 1,
                  messages => max(0, min(Last, Committed) + 1 - First)};
        _ -> Seen
    end
end,
Classic = fun(Q) ->
    Pid = amqqueue:get_pid(Q),
    Nodes = fun(Pids) -> [node(Mirror) || is_list(Pids), Mirror <- Pids] end,
    Mirrored = erlang:function_exported(amqqueue, get_sync_slave_pids, 1) andalso code:which(rabbit_mirror_queue_slave) =/= non_existing,
    {Mirrors, Synced} = case Mirrored of
        true -> {Nodes(amqqueue:get_slave_pids(Q)), Nodes(amqqueue:get_sync_slave_pids(Q))};
        false -> {[], []}
    end,
    Seen = #{leader => node(Pid), members => [node(Pid) | Mirrors], syncedMirrors => Synced},
    case node(Pid) =:= node() andalso (catch gen_server2:call(Pid, {info, [messages]}, 2000)) of
        {ok, [{messages, Messages}]} -> Seen#{leads => true, messages => Messages};
        _ -> Seen#{following => lists:member(node(), Mirrors)}
    end
end,
maps:from_list([
    begin
        {resource, _, queue, QueueName} = amqqueue:get_name(Q),
        {Type, Inspect} = case amqqueue:get_type(Q) of
            rabbit_quorum_queue -> {quorum, Quorum};
            rabbit_stream_queue -> {stream, Stream};
            _ -> {classic, Classic}
        end,
        State = try Inspect(Q) catch _:Why -> #{trouble => iolist_to_binary(io_lib:format("~0P", [Why, 20]))} end,
        {QueueName, State#{type => Type}}
    end || Q <- rabbit_amqqueue:list(VHost)])
