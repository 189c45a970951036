"""What the system tests share."""

import psycopg
import pytest


class Session:
    def __init__(self, connection, schema):
        self.connection = connection
        self.schema = schema
        self.pid = connection.info.backend_pid
        self.notices = []
        connection.add_notice_handler(lambda notice: self.notices.append(notice.message_primary))
        self.run(f"SET search_path = {schema}, public")

    def run(self, query, *parameters):
        return self.connection.execute(query, parameters or None)

    def rows(self, query, *parameters):
        return self.run(query, *parameters).fetchall()

    def value(self, query, *parameters):
        ((value,),) = self.rows(query, *parameters)
        return value

    def error(self, query, *parameters):
        """The error that the query must raise. Its str() has the message, DETAIL and HINT."""
        with pytest.raises(psycopg.Error) as raised:
            self.run(query, *parameters)
        assert not self.connection.closed
        return raised.value

    def close(self):
        self.connection.close()
