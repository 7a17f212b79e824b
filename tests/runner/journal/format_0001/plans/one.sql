insert into trace values ('file', null)
